#pragma once

#include <memory>
#include <utility>

#include "qflint/train.hpp"

namespace qflint::test {

/// Hides what an environment is, so that it is stepped on the host and evaluated in turn.
class Disguised final : public Env {
 public:
  explicit Disguised(std::unique_ptr<Env> env) : env_(std::move(env)) {}

  [[nodiscard]] ObservationSpace observation_space() const override {
    return env_->observation_space();
  }
  [[nodiscard]] ActionSpace action_space() const override { return env_->action_space(); }
  Observation reset(std::optional<std::uint64_t> seed) override { return env_->reset(seed); }
  Step step(Action action) override { return env_->step(action); }
  [[nodiscard]] std::optional<std::string> save_state() const override {
    return env_->save_state();
  }
  void restore_state(std::string_view state) override { env_->restore_state(state); }

 private:
  std::unique_ptr<Env> env_;
};

inline EnvFactory on_host(const EnvFactory& make) {
  return [make] { return std::make_unique<Disguised>(make()); };
}

}  // namespace qflint::test
