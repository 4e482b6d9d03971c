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
  /// Each agent's, if a team shares actors, has choices or has a state. See Groups.
  std::vector<int> groups = {};
  bool own_episodes = false;  ///< Whether an agent forgets its recurrent state while it is absent.

  [[nodiscard]] std::optional<Groups> grouped() const;
  /// The layout of what its network sees.
  [[nodiscard]] Frames network_frames() const;
  [[nodiscard]] std::size_t log_std_size() const;
};

Settings declare(PolicySettings& settings);

/// Leaves out the parts that the network does not see, and whatever settings were for them alone.
PolicySettings narrowed(PolicySettings settings);

/// A Q-network for choices. For continuous actions, each agent's actor, which ends in tanh.
Network network_of(const PolicySettings& settings);

/// The network of a file's graph. Refuses one that does not lead from its observations to its
/// actions.
Network network_of(const PolicySettings& settings, const Value& graph);

/// The part of a policy that never changes, and that its copies share.
struct PolicyModel {
  /// `block` is rounded if the settings ask for int8. `statistics` are a Normaliser's. The
  /// Gaussians of a stochastic policy need their `log_deviations`.
  PolicyModel(PolicySettings policy_settings, Network graph, std::span<const float> block,
              std::span<const float> statistics = {}, std::span<const float> log_deviations = {});
  PolicyModel(const PolicySettings& given, std::span<const float> block,
              std::span<const float> statistics = {})
      : PolicyModel(given, network_of(given), block, statistics) {}

  /// Null if they are int8.
  [[nodiscard]] const float* parameters() const { return static_cast<const float*>(memory.get()); }

  /// A copy of all the parameters, as floats.
  [[nodiscard]] std::vector<float> block() const;
  [[nodiscard]] bool finite() const;

  /// The same for an agent's network. Refuses one that would compute something else with them.
  [[nodiscard]] std::vector<float> block_for(const PolicySettings& agent,
                                             const Network& other) const;

  /// Everything that a file holds, as floats in PyTorch's layouts.
  [[nodiscard]] std::vector<Tensor> tensors() const;

  /// The model of one agent by itself.
  [[nodiscard]] std::shared_ptr<const PolicyModel> actor(std::int64_t agent) const;
  [[nodiscard]] std::shared_ptr<const PolicyModel> in_int8() const;

  PolicySettings settings;
  Network network;
  std::shared_ptr<void> memory;                       ///< The parameters are here...
  std::shared_ptr<const QuantisedNetwork> quantised;  ///< ...or here.
  std::vector<float> normalisation;
  std::vector<float> log_std;  ///< Of those Gaussians.
  /// Metadata that acting does not need, such as the environment that the policy was trained on.
  std::map<std::string, std::string> notes;
};

/// Between a model and the public class that acts with it.
Policy policy_of(std::shared_ptr<const PolicyModel> model);
std::shared_ptr<const PolicyModel> model_of(const Policy& policy);

/// The frames that a row has stacked so far.
std::span<std::byte> frames_of(Policy& policy, int row);
/// And its recurrent state.
std::span<float> state_of(Policy& policy, int row);
/// The logits or the quantiles behind its latest values, if its network has `atoms_of`.
std::span<const float> distributions_of(const Policy& policy);
/// Where the draws of one that samples stand.
std::optional<kernels::Random>& random_of(const Policy& policy);

/// The policy file, which docs/files.md describes.
inline constexpr int policy_format_version = 2;
inline constexpr const char* normalisation_tensor = "normalisation";
inline constexpr const char* log_std_tensor = "log_std";
std::shared_ptr<const PolicyModel> parse_policy(std::string_view bytes);
/// These two say in a refusal what was being loaded.
std::shared_ptr<const PolicyModel> read_policy(const std::filesystem::path& path);
std::shared_ptr<const PolicyModel> read_policy(std::span<const std::byte> bytes);
void write_policy(const PolicyModel& model, const std::filesystem::path& path);
/// Refuses a model that is past the limits of a file, as `write_policy` would.
void check_savable(const PolicyModel& model);

}  // namespace qflint
