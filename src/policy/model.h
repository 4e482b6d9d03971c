#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/setting.h"
#include "io/safetensors.h"
#include "nn/frames.h"
#include "nn/network.h"
#include "nn/quantised_network.h"
#include "policy/groups.h"
#include "qflint/policy.hpp"

namespace qflint {

/// All that acting needs besides the graph and the tensors.
struct PolicySettings {
  ObservationSpace observation;
  ActionSpace action;
  FrameSettings frames = {};
  NetworkSettings network = {};  ///< What the graph was built from, for an agent to build it again.
  bool normalise = false;
  bool int8 = false;
  bool stochastic = false;  ///< Its outputs are logits, or the means of Gaussians.
  double normalise_limit = 5;
  /// Each agent's group, if a multi-agent team shares actors, has discrete actions or has a global
  /// state. See Groups.
  std::vector<int> groups = {};
  bool own_episodes = false;  ///< Whether an agent's hidden state is reset while it is absent.

  [[nodiscard]] std::optional<Groups> grouped() const;
  /// The layout of what its network sees.
  [[nodiscard]] Frames network_frames() const;
  [[nodiscard]] std::size_t log_std_size() const;
};

Settings declare(PolicySettings& settings);

/// Leaves out the parts that the network does not see, and whatever settings were for them alone.
PolicySettings narrowed(PolicySettings settings);

/// A Q-network for discrete actions. For continuous ones, each agent's actor, which ends in tanh.
Network network_of(const PolicySettings& settings);

/// The network of a file's graph. Refuses one whose inputs and outputs do not match the spaces.
Network network_of(const PolicySettings& settings, const Value& graph);

/// The part of a policy that never changes, and that its copies share.
struct PolicyModel {
  /// `block` is quantised if the settings ask for int8. `statistics` are a Normaliser's.
  /// `log_deviations` are the log standard deviations of a Gaussian policy.
  PolicyModel(PolicySettings policy_settings, Network graph, std::span<const float> block,
              std::span<const float> statistics = {}, std::span<const float> log_deviations = {});
  PolicyModel(const PolicySettings& given, std::span<const float> block,
              std::span<const float> statistics = {})
      : PolicyModel(given, network_of(given), block, statistics) {}

  /// The float parameters, or null if they are int8.
  [[nodiscard]] const float* parameters() const { return static_cast<const float*>(memory.get()); }

  /// A copy of all the parameters, as floats.
  [[nodiscard]] std::vector<float> block() const;
  [[nodiscard]] bool finite() const;

  /// Like `block`, to load into an agent's network. Refuses an agent that would compute something
  /// else with these parameters.
  [[nodiscard]] std::vector<float> block_for(const PolicySettings& agent,
                                             const Network& other) const;

  /// Everything that a file holds, as floats in PyTorch's layouts.
  [[nodiscard]] std::vector<Tensor> tensors() const;

  /// The model of one agent by itself.
  [[nodiscard]] std::shared_ptr<const PolicyModel> actor(std::int64_t agent) const;
  [[nodiscard]] std::shared_ptr<const PolicyModel> in_int8() const;

  PolicySettings settings;
  Network network;
  std::shared_ptr<void> memory;                       ///< Float parameters, unless int8.
  std::shared_ptr<const QuantisedNetwork> quantised;  ///< The parameters, if int8.
  std::vector<float> normalisation;
  std::vector<float> log_std;  ///< The log standard deviations of a Gaussian policy.
  /// Metadata that acting does not need, such as the environment that the policy was trained on.
  std::map<std::string, std::string> notes;
};

/// These convert between a model and the public class that acts with it.
Policy policy_of(std::shared_ptr<const PolicyModel> model);
std::shared_ptr<const PolicyModel> model_of(const Policy& policy);

/// The frames that a row has stacked so far.
std::span<std::byte> frames_of(Policy& policy, int row);
/// A row's recurrent hidden state.
std::span<float> state_of(Policy& policy, int row);
/// The logits or quantiles behind the latest Q-values, if the network is distributional.
std::span<const float> distributions_of(const Policy& policy);
/// The RNG state of a policy that samples its actions.
std::optional<kernels::Random>& random_of(const Policy& policy);

/// The policy file, which docs/files.md describes.
inline constexpr int policy_format_version = 2;
inline constexpr const char* normalisation_tensor = "normalisation";
inline constexpr const char* log_std_tensor = "log_std";
std::shared_ptr<const PolicyModel> parse_policy(std::string_view bytes);
/// `read_policy` adds what was being loaded to its error messages.
std::shared_ptr<const PolicyModel> read_policy(const std::filesystem::path& path);
std::shared_ptr<const PolicyModel> read_policy(std::span<const std::byte> bytes);
void write_policy(const PolicyModel& model, const std::filesystem::path& path);
/// A dry run of `write_policy`, which refuses a model that exceeds the limits of a file.
void check_savable(const PolicyModel& model);

}  // namespace qflint
