#include "qflint/policy.hpp"

#include <utility>

#include "core/require.h"
#include "core/space.h"
#include "io/file.h"
#include "kernels/devices.h"
#include "kernels/math/td_loss.h"
#include "nn/frame_stack.h"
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
        pass(*device, model->layout, 1, const_cast<std::byte*>(stack.frames().data()),
             model->parameters().data()),
        forward(device->record([this] { pass.forward(1); })) {}

  std::shared_ptr<const Model> model;
  std::unique_ptr<kernels::Device> device = kernels::open_inference_device();
  Preprocessor preprocessor;
  FrameStack stack;
  Pass pass;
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
  const std::span<const float> q = values(observation);
  const std::uint8_t* mask = observation.mask().empty() ? nullptr : observation.mask().data();
  return kernels::best_action(q.data(), mask, action_space().count);
}

std::span<const float> Policy::values(const Observation& observation) {
  check(observation, observation_space());
  context_->stack.push(observation, context_->preprocessor);
  context_->forward->launch();
  return {context_->pass.output(), static_cast<std::size_t>(action_space().count)};
}

void Policy::reset() { context_->stack.clear(); }

const ObservationSpace& Policy::observation_space() const { return model().settings.observation; }
const ActionSpace& Policy::action_space() const { return model().settings.action; }
const Policy::Model& Policy::model() const { return *context_->model; }

}  // namespace qflint
