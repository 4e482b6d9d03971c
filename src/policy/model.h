#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/setting.h"
#include "io/safetensors.h"
#include "nn/layout.h"
#include "nn/quantised_network.h"
#include "qflint/policy.hpp"

namespace qflint {

/// All that acting needs besides the tensors.
struct PolicySettings {
  ObservationSpace observation;
  ActionSpace action;
  FrameSettings frames = {};
  NetworkSettings network = {};
  bool normalise = false;
  bool int8 = false;
};

Settings declare(PolicySettings& settings);

/// A Q-network for choices. For continuous actions, each agent's actor, which ends in tanh.
Layouts lay_out(const PolicySettings& settings);

/// The part of a policy that never changes, and that its copies share.
struct PolicyModel {
  /// `block` is laid out by `lay_out(settings)`, and is rounded if those ask for int8. `statistics`
  /// are a Normaliser's.
  PolicyModel(PolicySettings settings, std::span<const float> block,
              std::span<const float> statistics = {});

  /// Where a network's parameters start, unless they are int8.
  [[nodiscard]] const float* parameters(std::size_t network = 0) const {
    return static_cast<const float*>(memory.get()) + layouts.start(network);
  }

  /// A copy of all the parameters, as floats.
  [[nodiscard]] std::vector<float> block() const;
  [[nodiscard]] bool finite() const;

  /// The same for other networks. Refuses those that would compute something else with them.
  [[nodiscard]] std::vector<float> block_for(const Layouts& others) const;

  /// Everything that a file holds, as floats in PyTorch's layouts.
  [[nodiscard]] std::vector<Tensor> tensors() const;

  /// The model of one agent by itself.
  [[nodiscard]] std::shared_ptr<const PolicyModel> actor(std::int64_t agent) const;
  [[nodiscard]] std::shared_ptr<const PolicyModel> in_int8() const;

  PolicySettings settings;
  Layouts layouts;
  std::shared_ptr<void> memory;             ///< The parameters are here...
  std::vector<QuantisedNetwork> quantised;  ///< ...or here.
  std::vector<float> normalisation;
  /// Metadata that acting does not need, such as the environment that the policy was trained on.
  std::map<std::string, std::string> notes;
};

/// Between a model and the public class that acts with it.
Policy policy_of(std::shared_ptr<const PolicyModel> model);
std::shared_ptr<const PolicyModel> model_of(const Policy& policy);

/// The frames that a row has stacked so far.
std::span<std::byte> frames_of(Policy& policy, int row);

/// The policy file, which docs/files.md describes.
inline constexpr int policy_format_version = 1;
inline constexpr const char* normalisation_tensor = "normalisation";
std::shared_ptr<const PolicyModel> parse_policy(std::string_view bytes);
/// These two say in a refusal what was being loaded.
std::shared_ptr<const PolicyModel> read_policy(const std::filesystem::path& path);
std::shared_ptr<const PolicyModel> read_policy(std::span<const std::byte> bytes);
void write_policy(const PolicyModel& model, const std::filesystem::path& path);
/// Refuses a model that is past the limits of a file, as `write_policy` would.
void check_savable(const PolicyModel& model);

}  // namespace qflint
