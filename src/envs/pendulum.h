#pragma once

#include "envs/dynamics_env.h"

namespace qflint::envs {

/// kernels/tasks/pendulum.h has the dynamics, and this adds rendering.
class Pendulum final : public BuiltinTask<kernels::tasks::Pendulum> {
 public:
  /// With `pixels`, the observation is only a small rendered image.
  explicit Pendulum(const kernels::tasks::Pendulum& task = {}, bool pixels = false);

  [[nodiscard]] ObservationSpace observation_space() const override;
  [[nodiscard]] std::optional<Picture> render() const override;

 private:
  Observation observe() override;

  void draw(Picture& picture) const;

  Picture backdrop_;  ///< This and `frame_` are empty unless observations are images.
  Picture frame_;
};

}  // namespace qflint::envs
