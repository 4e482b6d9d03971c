#include "envs/library_env.h"

#include <algorithm>

#include "core/require.h"
#include "envs/env_list.h"
#include "envs/library_batch.h"

namespace qflint::envs {
namespace {

class LibraryEnv final : public Env {
 public:
  explicit LibraryEnv(const EnvSettings& settings) : library_(settings) {}

  [[nodiscard]] const EnvLibrary& library() const { return library_; }
  [[nodiscard]] bool is_new() const { return !batch_; }

  [[nodiscard]] ObservationSpace observation_space() const override {
    return library_.spaces.observations;
  }
  [[nodiscard]] ActionSpace action_space() const override { return library_.spaces.actions; }

  Observation reset(std::optional<std::uint64_t> seed) override {
    batch().reset(0, seed);
    return batch_->observation(0);
  }
  Step step(Action action) override {
    batch().step({&action, 1});
    return batch_->outcome(0);
  }

  [[nodiscard]] std::optional<Picture> render() const override {
    return batch_ ? batch_->render(0) : std::nullopt;
  }
  [[nodiscard]] std::optional<std::string> save_state() const override {
    return batch_ ? batch_->save_state(0) : std::nullopt;
  }
  void restore_state(std::string_view state) override { batch().restore_state(0, state); }

 private:
  LibraryBatch& batch() { return batch_ ? *batch_ : batch_.emplace(library_, 1); }

  EnvLibrary library_;
  std::optional<LibraryBatch> batch_;
};

class LibraryVector final : public VectorEnv {
 public:
  LibraryVector(const EnvLibrary& library, int size) : batch_(library, size) {}

  [[nodiscard]] int size() const override { return batch_.size(); }
  [[nodiscard]] ObservationSpace observation_space() const override {
    return batch_.spaces().observations;
  }
  [[nodiscard]] ActionSpace action_space() const override { return batch_.spaces().actions; }

  void reset(std::span<const std::uint64_t> seeds, ObservationBatch& observations) override {
    require(seeds.empty() || std::ssize(seeds) == size(), "expected {} seeds or none, but got {}",
            size(), seeds.size());
    for (int i = 0; i < size(); ++i)
      batch_.reset(i, seeds.empty() ? std::nullopt : std::optional(seeds[i]));
    copy_to(observations);
  }

  void step(std::span<const Action> actions, VectorStep& step) override {
    check(step, size());
    batch_.step(actions);
    std::ranges::copy(batch_.terminated(), step.terminated.begin());
    std::ranges::copy(batch_.truncated(), step.truncated.begin());
    if (batch_.rewards().size() == actions.size()) {
      std::ranges::copy(batch_.rewards(), step.rewards.begin());
    } else {
      step.agent_rewards.assign(batch_.rewards().begin(), batch_.rewards().end());
      for (int i = 0; i < size(); ++i) step.rewards[i] = batch_.mean_reward(i);
    }
    if (batch_.spaces().observations.goal) {
      std::ranges::transform(batch_.succeeded(), step.successes.begin(),
                             [](std::uint8_t flag) { return flag != 0; });
    }
    for (int i = 0; i < size(); ++i) {
      if ((step.terminated[i] | step.truncated[i]) == 0) continue;
      step.final_observations.set(i, batch_.observation(i));
      batch_.reset(i, {});
    }
    copy_to(step.observations);
  }

  [[nodiscard]] std::optional<std::string> save_state(int index) const override {
    return batch_.save_state(index);
  }
  void restore_state(int index, std::string_view state) override {
    batch_.restore_state(index, state);
  }

 private:
  void copy_to(ObservationBatch& rows) const {
    const std::span<std::byte> values = batch_.spaces().observations.type == ElementType::float32
                                            ? std::as_writable_bytes(rows.floats())
                                            : std::as_writable_bytes(rows.pixels());
    const bool masked = !batch_.masks().empty();
    require(values.size() == batch_.observations().size() &&
                (!masked || rows.masks().size() == batch_.masks().size()),
            "the batch of observations is not for these {} environments", size());
    std::ranges::copy(batch_.observations(), values.begin());
    if (masked) std::ranges::copy(batch_.masks(), rows.masks().begin());
  }

  LibraryBatch batch_;
};

}  // namespace

std::unique_ptr<Env> make_library_env(const EnvSettings& settings) {
  return std::make_unique<LibraryEnv>(settings);
}

std::unique_ptr<VectorEnv> join_library_envs(std::span<const std::unique_ptr<Env>> envs) {
  const EnvLibrary* first = nullptr;
  for (const std::unique_ptr<Env>& env : envs) {
    const auto* own = dynamic_cast<const LibraryEnv*>(env.get());
    if (own == nullptr || !own->is_new()) return nullptr;
    if (first == nullptr) first = &own->library();
    if (own->library().create != first->create || own->library().options != first->options)
      return nullptr;
  }
  if (envs.size() < 2) return nullptr;
  return std::make_unique<LibraryVector>(*first, static_cast<int>(envs.size()));
}

}  // namespace qflint::envs
