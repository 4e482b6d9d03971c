// From settings to a graph. Every network has the same outline:
//
//   each image -> the layers for images ---+
//   each text    -> embedding, LSTM, mean -----+-> concat -> the other layers -> head
//   the vectors, and a critic's action --------+
//
// A critic's action joins after its last recurrent layer, so that its memory is of what it saw.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "nn/frames.h"
#include "nn/network.h"

namespace qflint {

struct Architecture {
  Network network;
  /// What each image or text is made into before the parts are joined. Its name is its port's,
  /// after "encoded ".
  std::vector<Cut> features = {};
  /// For critics with a memory: that value, which is named "remembered".
  std::vector<Cut> memory = {};
};

/// The space that some networks are built on. Names for runs of one array are dropped unless a
/// network tells them apart, so that it reads that array as it would any other.
ObservationSpace as_seen_by(ObservationSpace space,
                            std::initializer_list<NetworkSettings> networks);

/// Ends in the value of each action.
Network q_network(const ObservationSpace& space, const Frames& frames,
                  const NetworkSettings& settings, const ActionSpace& actions);

/// Those of the distributions that its last layer takes the means of, if it has them.
std::optional<kernels::Atoms> atoms_of(const Network& network);

/// Each agent's actor, which ends in tanh, or in the logits of its choices; or if it is `gaussian`,
/// in the means and then the log deviations. `table` is what a refusal calls its settings.
Architecture actor_network(const ObservationSpace& space, const Frames& frames,
                           const NetworkSettings& settings, const ActionSpace& actions,
                           const std::string& table, bool gaussian = false);

/// Several critics of the observation and the input "action", which share one encoder.
Architecture critic_network(const ObservationSpace& space, const Frames& frames,
                            const NetworkSettings& settings, int action_size, int members,
                            int outputs = 1);

/// A stochastic policy and its state's value, which share their encoders.
struct PolicyAndValue {
  Network learnt;  ///< Gives the logits of each factor or the means, and then V.
  Network policy;  ///< Gives the mean of each action's logits, or the means.
};
PolicyAndValue policy_and_value(const ObservationSpace& space, const Frames& frames,
                                const NetworkSettings& settings, const NetworkSettings& critic,
                                const ActionSpace& actions);

/// If `settings` see an image and have no layers for it, they are given those of `other`.
NetworkSettings with_encoder_of(NetworkSettings settings, const NetworkSettings& other,
                                const ObservationSpace& space, const Frames& frames,
                                const std::string& table);

}  // namespace qflint
