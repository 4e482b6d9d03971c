// The declarations of a network's settings.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "nn/layer.h"

namespace qflint {

inline constexpr int max_hidden_layers = 15;
inline constexpr int max_listed_layers = 256;  ///< With those inside residual blocks.
inline constexpr int max_nesting = 4;          ///< Of residual blocks.

/// The two kinds in a list that arrange other layers.
inline constexpr std::string_view residual_kind = "residual";
inline constexpr std::string_view join_kind = "concat";

Settings declare(Convolution& settings);
Settings declare(NetworkSettings& settings);
/// The fields that the last leaves out, and that a policy has too.
Settings declare_distribution(NetworkSettings& settings);

/// The keys that a Q-network, an actor and a critic all have. `table` is the name of theirs.
struct BodySettings {
  std::vector<Convolution>& convolutions;
  std::vector<int>& hidden;
  Activation& activation;
  int& embedding;
  int& lstm;
  bool& layer_norm;
  std::vector<std::string>& inputs;
  std::vector<LayerSettings>& layers;
  RecurrentCell& recurrent;
  int& recurrent_size;

  template <class Any>
  static BodySettings of(Any& all) {
    return {all.convolutions, all.hidden, all.activation, all.embedding, all.lstm,
            all.layer_norm,   all.inputs, all.layers,     all.recurrent, all.recurrent_size};
  }

  [[nodiscard]] bool is_recurrent() const;
};
Settings declare_body(
    const BodySettings& settings, const std::string& table,
    const std::function<bool()>& head_is_activated = [] { return false; });

/// Whether a layer is a GRU or an LSTM, or holds one.
bool is_recurrent(const LayerSettings& layer);

/// The keys `normalise` and `normalise_limit`.
void declare_normalise(Settings& list, bool& normalise, double& limit);

/// The layer that one of a list asks for, unless that is of those two kinds.
Layer make_layer(const LayerSettings& settings, const std::string& label);

}  // namespace qflint
