// The declarations of a network's settings.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "nn/layer.h"

namespace qflint {

inline constexpr int max_hidden_layers = 15;
inline constexpr int max_listed_layers = 256;  ///< Including those inside residual blocks.
inline constexpr int max_nesting = 4;          ///< The deepest nesting of residual blocks.

/// The two kinds of list entry that only arrange other layers.
inline constexpr std::string_view residual_kind = "residual";
inline constexpr std::string_view join_kind = "concat";

Settings declare(Convolution& settings);
Settings declare(NetworkSettings& settings);
/// Declares the distributional fields, which `declare` leaves out. A policy has them too.
Settings declare_distribution(NetworkSettings& settings);

/// References to the settings that a Q-network, an actor and a critic all have. In `declare_body`,
/// `table` is the name of their table.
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

/// Whether a layer is a GRU or an LSTM, or contains one.
bool is_recurrent(const LayerSettings& layer);

/// Declares the keys `normalise` and `normalise_limit`.
void declare_normalise(Settings& list, bool& normalise, double& limit);

/// Makes the layer for a list entry, which must not be of `residual_kind` or `join_kind`.
Layer make_layer(const LayerSettings& settings, const std::string& label);

}  // namespace qflint
