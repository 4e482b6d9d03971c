#include "qflint/policy.hpp"

#include <utility>

#include "core/bounds.h"
#include "core/require.h"
#include "core/space.h"
#include "io/file.h"
#include "kernels/devices.h"
#include "kernels/math/td_loss.h"
#include "nn/frame_stack.h"
#include "nn/normaliser.h"
#include "nn/pass.h"
#include "policy/model.h"

namespace qflint {

/// What changes as a policy acts. Its device is the CPU, so it reads and writes device memory
/// itself.
struct Policy::Context {
  explicit Context(std::shared_ptr<const Model> shared)
      : model(std::move(shared)),
        preprocessor(model->settings.observation, model->settings.frames),
        stack(model->settings.observation, model->settings.frames),
        normalised(model->normalisation.size() / 2),
        action(model->settings.action.low.size()) {
    auto* input = normalised.empty() ? const_cast<std::byte*>(stack.frames().data())
                                     : reinterpret_cast<std::byte*>(normalised.data());
    for (const Layout& layout : model->layouts.networks()) {
      const float* parameters = &model->parameters()[model->layouts.start(passes.size())];
      passes.emplace_back(*device, layout, 1, input, parameters);
      input += layout.input().bytes();
    }
    forward = device->record([this] {
      for (Pass& pass : passes) pass.forward(1);
    });
  }

  void see(const Observation& observation) {
    check(observation, model->settings.observation);
    stack.push(observation, preprocessor);
    if (!normalised.empty()) normalise(model->normalisation, stack.frames(), normalised.data());
    forward->launch();
  }

  /// Every actor's output, end to end and within the bounds.
  std::span<const float> bounded_action() {
    std::size_t column = 0;
    for (std::size_t agent = 0; agent < passes.size(); ++agent) {
      for (const float unit : std::span(passes[agent].output(), model->layouts[agent].outputs())) {
        action[column] = from_unit(model->settings.action, column, unit);
        ++column;
      }
    }
    return action;
  }

  std::shared_ptr<const Model> model;
  std::unique_ptr<kernels::Device> device = kernels::open_inference_device();
  Preprocessor preprocessor;
  FrameStack stack;
  std::vector<float> normalised;
  std::vector<float> action;
  std::vector<Pass> passes;
  std::unique_ptr<kernels::Recording> forward;
};

Policy Policy::load(const std::filesystem::path& path) {
  constexpr std::size_t max_file_bytes = 1'100'000'000;  // Room for the largest network allowed.
  const std::string bytes = read_file(path, max_file_bytes);
  try {
    return Policy(parse_policy(bytes));
  } catch (const InputError& error) {
    refuse("cannot load the policy {}: {}", path.string(), error.what());
  }
}

Policy::Policy(std::shared_ptr<const Model> model)
    : context_(std::make_unique<Context>(std::move(model))) {}
Policy::Policy(const Policy& other) : Policy(other.context_->model) {}
Policy::Policy(Policy&& other) noexcept = default;
Policy::~Policy() = default;

Policy& Policy::operator=(Policy other) noexcept {
  std::swap(context_, other.context_);
  return *this;
}

void Policy::save(const std::filesystem::path& path) const { write_policy(model(), path); }

Action Policy::act(const Observation& observation) {
  check_mask(observation, action_space());
  context_->see(observation);
  if (action_space().continuous()) return context_->bounded_action();
  const std::uint8_t* mask = observation.mask().empty() ? nullptr : observation.mask().data();
  return kernels::best_action(context_->passes[0].output(), mask, action_space().count);
}

std::span<const float> Policy::values(const Observation& observation) {
  require(!action_space().continuous(), "a policy of continuous actions has no Q-values");
  context_->see(observation);
  return {context_->passes[0].output(), static_cast<std::size_t>(action_space().count)};
}

Policy Policy::actor(int agent) const {
  require(agent >= 0 && agent < agents(), "agent {} is not among 0 to {}", agent, agents() - 1);
  return agents() == 1 ? *this : Policy(model().actor(agent));
}

int Policy::agents() const { return agent_count(action_space()); }

void Policy::reset() { context_->stack.clear(); }

const ObservationSpace& Policy::observation_space() const { return model().settings.observation; }
const ActionSpace& Policy::action_space() const { return model().settings.action; }
const Policy::Model& Policy::model() const { return *context_->model; }

}  // namespace qflint
