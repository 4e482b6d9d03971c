#pragma once

#include "envs/dynamics_env.h"

namespace qflint::envs {

/// kernels/tasks/pendulum.h has the task, and this adds its picture.
class Pendulum final : public BuiltinTask<kernels::tasks::Pendulum> {
 public:
  /// With `pixels`, all that it shows is its picture, drawn small.
  explicit Pendulum(const kernels::tasks::Pendulum& task = {}, bool pixels = false);

  [[nodiscard]] ObservationSpace observation_space() const override;
  [[nodiscard]] std::optional<Picture> render() const override;

 private:
  Observation observe() override;

  void draw(Picture& picture) const;

  Picture backdrop_;  ///< These two are empty unless it shows pixels.
  Picture frame_;
};

}  // namespace qflint::envs
