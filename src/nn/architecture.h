// Builds a network's graph from its settings. Every network has the same outline:
//
//   each image   -> the layers for images -----+
//   each text    -> embedding, LSTM, mean -----+-> concat -> the other layers -> head
//   the vectors, and a critic's action --------+
//
// A critic's action is joined after its last recurrent layer, so that its hidden state depends only
// on observations.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "nn/frames.h"
#include "nn/network.h"

namespace qflint {

struct Architecture {
  Network network;
  /// The encoder's output for each image or text, before the parts are joined. Each is named
  /// "encoded " and then its port's name.
  std::vector<Cut> features = {};
  /// For recurrent critics, the output of the last recurrent layer, which is named "remembered".
  std::vector<Cut> memory = {};
};

/// The space to build these networks on. The named parts of a float32 array are dropped unless a
/// network treats them separately, so that the array is read as one plain input.
ObservationSpace as_seen_by(ObservationSpace space,
                            std::initializer_list<NetworkSettings> networks);

/// A network that outputs the Q-value of each action.
Network q_network(const ObservationSpace& space, const Frames& frames,
                  const NetworkSettings& settings, const ActionSpace& actions);

/// The atoms of a distributional Q-network, or nullopt for any other network.
std::optional<kernels::Atoms> atoms_of(const Network& network);

/// An actor for each agent. It ends in tanh for continuous actions, and in logits for discrete
/// ones. If `gaussian`, it outputs the means and then the log standard deviations in place of tanh.
/// `table` is the name of its settings in error messages.
Architecture actor_network(const ObservationSpace& space, const Frames& frames,
                           const NetworkSettings& settings, const ActionSpace& actions,
                           const std::string& table, bool gaussian = false);

/// An ensemble of critics that share one encoder. They read the observation and the input "action".
Architecture critic_network(const ObservationSpace& space, const Frames& frames,
                            const NetworkSettings& settings, int action_size, int members,
                            int outputs = 1);

/// A stochastic policy and a state-value function, which share their encoders.
struct PolicyAndValue {
  Network learnt;  ///< For training: outputs each factor's logits or the Gaussian means, then V.
  Network policy;  ///< For acting: outputs each action's mean factor logit, or the means.
};
PolicyAndValue policy_and_value(const ObservationSpace& space, const Frames& frames,
                                const NetworkSettings& settings, const NetworkSettings& critic,
                                const ActionSpace& actions);

/// Returns `settings`, with the image encoder of `other` if they take an image but have no encoder.
NetworkSettings with_encoder_of(NetworkSettings settings, const NetworkSettings& other,
                                const ObservationSpace& space, const Frames& frames,
                                const std::string& table);

}  // namespace qflint
