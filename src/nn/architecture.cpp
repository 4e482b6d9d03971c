#include "nn/architecture.h"

#include <algorithm>
#include <array>

#include "core/parts.h"
#include "core/text.h"
#include "nn/settings.h"

namespace qflint {
namespace {

/// One entry of a list of layers. `label` names the setting that asked for it, for messages.
struct Listed {
  LayerSettings layer;
  std::string label;
};

/// Whether a layer, or any inside it, passes a test.
template <class Test>
bool holds(const LayerSettings& layer, const Test& test) {
  const std::optional<Layer> own = find_kind(layer.kind);
  return (own && test(*own)) ||
         std::ranges::any_of(layer.layers, [&](const auto& inner) { return holds(inner, test); });
}

/// A network's layers: `encoder` runs on each image before the parts are joined, and `trunk` after.
struct Outline {
  Outline(const NetworkSettings& settings, const std::string& table) {
    if (settings.layers.empty()) {
      expand(settings, table);
    } else {
      take_list(settings, table);
    }
    if (settings.recurrent == RecurrentCell::none) return;
    const char* kind = layers::Recurrent{{}, {0, 0, settings.recurrent}}.kind();
    trunk.insert(trunk.begin(), {{kind, settings.recurrent_size}, table + ".recurrent"});
  }

  void take_list(const NetworkSettings& settings, const std::string& table) {
    require(settings.convolutions.empty() &&
                (settings.hidden.empty() || settings.hidden == NetworkSettings().hidden) &&
                (!settings.layer_norm || settings.dueling_hidden > 0),
            "{}.layers takes the place of its convolutions, hidden and layer_norm", table);
    for (const LayerSettings& layer : settings.layers) {
      trunk.push_back({layer, fmt::format("{}.layers[{}]", table, trunk.size())});
    }
    divide();
  }

  void expand(const NetworkSettings& settings, const std::string& table) {
    for (std::size_t i = 0; i < settings.convolutions.size(); ++i) {
      const auto& [filters, kernel, stride, padding, pad] = settings.convolutions[i];
      const std::string label = fmt::format("{}.convolutions[{}]", table, i);
      require(!kernel.empty() && !stride.empty(), "{} needs a kernel size and a stride", label);
      add_hidden(encoder, {{"conv", 0, filters, kernel, stride, padding, pad}, label}, settings);
    }
    for (std::size_t i = 0; i < settings.hidden.size(); ++i) {
      add_hidden(trunk, {{"dense", settings.hidden[i]}, fmt::format("{}.hidden[{}]", table, i)},
                 settings);
    }
  }

  static void add_hidden(std::vector<Listed>& list, const Listed& layer,
                         const NetworkSettings& settings) {
    list.push_back(layer);
    if (settings.layer_norm) list.push_back({{"layer_norm"}, layer.label});
    if (settings.activation == Activation::identity) return;
    list.push_back({{kind_of(layers::Activate{{}, settings.activation})}, layer.label});
  }

  /// Splits the list into `encoder` and `trunk` at its "concat", if it has one. Otherwise it splits
  /// at the first dense or recurrent layer, provided that a layer before that needs an image.
  void divide() {
    const auto is_join = [](const Listed& one) { return fold(one.layer.kind) == join_kind; };
    const auto is_dense = [](const Listed& one) {
      return is_recurrent(one.layer) || holds(one.layer, [](const Layer& l) {
               return std::holds_alternative<layers::Dense>(l);
             });
    };
    const auto needs_image = [](const Listed& one) {
      return holds(one.layer, [](const Layer& l) { return traits_of(l).needs_image; });
    };
    auto end = std::ranges::find_if(trunk, is_join);
    if (end != trunk.end()) {
      end = trunk.erase(end);
      const auto second = std::find_if(end, trunk.end(), is_join);
      if (second != trunk.end()) refuse("{} joins parts that are joined already", second->label);
    } else {
      end = std::ranges::find_if(trunk, is_dense);
      if (std::none_of(trunk.begin(), end, needs_image)) return;
    }
    encoder.assign(trunk.begin(), end);
    trunk.erase(trunk.begin(), end);
  }

  std::vector<Listed> encoder;
  std::vector<Listed> trunk;
};

std::vector<Port> ports_seen(const ObservationSpace& space, const Frames& frames,
                             const NetworkSettings& settings, const std::string& table) {
  const std::vector<PartSpace> chosen = choose_parts(space, settings.inputs, table + ".inputs");
  std::vector<Port> ports;
  for (const FramePart& part : frames.parts()) {
    if (chosen.empty() || std::ranges::count(chosen, part.name, &PartSpace::name) > 0) {
      ports.push_back(part.port);
    }
  }
  return ports;
}

bool has_image(std::span<const Port> ports) {
  return std::ranges::any_of(ports, [](const Port& port) { return port.shape.image; });
}

class Builder {
 public:
  Builder(const NetworkSettings& settings, const std::string& table)
      : settings_(settings), table_(table), outline_(settings, table) {}

  /// Sets the prefix for the names of the layers that are added next.
  void enter(std::string scope) {
    scope_ = std::move(scope);
    counts_.clear();
  }

  /// Adds some inputs and their encoders, and returns the values to be concatenated. With `apart`,
  /// each encoder has its own name prefix.
  std::vector<ValueId> encode(std::span<const Port> ports, bool apart) {
    if (!outline_.encoder.empty() && !has_image(ports)) {
      refuse(
          "{} and the layers beside it need observations that are images, of 2 to 4 "
          "dimensions, but the {} sees {}",
          outline_.encoder[0].label, table_, to_string(ports[0].shape));
    }
    return encode_more(ports, apart);
  }

  /// Like `encode`, but the inputs need include no image, and some may have been added already.
  std::vector<ValueId> encode_more(std::span<const Port> ports, bool apart) {
    std::vector<ValueId> values;
    for (const Port& port : ports) {
      const auto [known, is_new] = encoded_.try_emplace(port.name);
      if (is_new) known->second = encode(port, apart);
      values.push_back(known->second);
    }
    if (apart) enter("");
    return values;
  }

  /// Concatenates the values. A lone vector, or a lone image before a dense layer, is left as is.
  ValueId join(const std::vector<ValueId>& values) {
    const bool dense_next = outline_.trunk.empty() || fold(outline_.trunk[0].layer.kind) == "dense";
    if (values.size() == 1 && (dense_next || !network()[values[0]].shape.image)) return values[0];
    return add(layers::Concat{}, values, "the join of the " + table_ + "'s inputs");
  }

  ValueId trunk(ValueId x) { return apply(outline_.trunk, x); }
  ValueId trunk(ValueId x, const Outline& other) { return apply(other.trunk, x); }

  /// Removes the trunk's layers up to its last recurrent one, and applies them to `seen`.
  void remember(std::vector<ValueId>& seen) {
    std::vector<Listed>& trunk = outline_.trunk;
    const auto end =
        std::ranges::find_if(trunk.rbegin(), trunk.rend(), is_recurrent, &Listed::layer).base();
    if (end == trunk.begin()) return;
    enter("memory.");
    seen = {apply({trunk.begin(), end}, join(seen))};
    built_.memory = {{"remembered", seen[0]}};
    trunk.erase(trunk.begin(), end);
    enter("");
  }

  /// Adds the hidden layer of one dueling stream.
  ValueId stream(ValueId x) {
    std::vector<Listed> list;
    Outline::add_hidden(list, {{"dense", settings_.dueling_hidden}, table_ + ".dueling_hidden"},
                        settings_);
    return apply(list, x);
  }

  ValueId head(ValueId x, int units) { return add(layers::Dense{{}, units}, {x}); }

  /// Layers with tensors are `layers.0`, `layers.1`, ..., and the others are named for their kind.
  ValueId add(Layer layer, std::vector<ValueId> inputs, std::string label = "") {
    const std::string stem = traits_of(layer).has_tensors ? "layers" : kind_of(layer);
    if (label.empty()) label = "the head of the " + table_;
    return network().add(fmt::format("{}{}.{}", scope_, stem, counts_[stem]++), std::move(layer),
                         std::move(inputs), label);
  }

  Network& network() { return built_.network; }
  Architecture finish() { return std::move(built_); }

 private:
  ValueId encode(const Port& port, bool apart) {
    const ValueId input = network().add_input(port.name, port.shape);
    if (apart) enter(fmt::format("encoders.{}.", built_.features.size()));
    const ValueId features = port.shape.type == ElementType::text ? read(input)
                             : port.shape.image                   ? apply(outline_.encoder, input)
                                                                  : input;
    if (features != input) built_.features.push_back({"encoded " + port.name, features});
    return features;
  }

  ValueId read(ValueId text) {
    const ValueId words =
        add(layers::Embedding{{}, settings_.embedding}, {text}, table_ + ".embedding");
    const ValueId hidden =
        add(layers::Recurrent{{}, {0, settings_.lstm}}, {words}, table_ + ".lstm");
    return add(layers::MeanPool{}, {hidden}, table_ + ".lstm");
  }

  ValueId apply(const std::vector<Listed>& list, ValueId x) {
    for (const Listed& one : list) x = apply(one.layer, one.label, x);
    return x;
  }

  ValueId apply(const LayerSettings& layer, const std::string& label, ValueId x) {
    if (fold(layer.kind) != residual_kind) return add(make_layer(layer, label), {x}, label);
    ValueId y = x;
    for (std::size_t i = 0; i < layer.layers.size(); ++i) {
      y = apply(layer.layers[i], fmt::format("{}.layers[{}]", label, i), y);
    }
    return add(layers::Add{}, {x, y}, label);
  }

  const NetworkSettings& settings_;
  std::string table_;
  Outline outline_;
  Architecture built_;
  std::string scope_;
  std::map<std::string, int> counts_;
  std::map<std::string, ValueId> encoded_;
};

}  // namespace

ObservationSpace as_seen_by(ObservationSpace space,
                            std::initializer_list<NetworkSettings> networks) {
  const auto tells_apart = [](const NetworkSettings& settings) {
    return !settings.inputs.empty() || !settings.convolutions.empty() ||
           (!settings.layers.empty() && !Outline(settings, "network").encoder.empty());
  };
  check(space);
  if (space.type == ElementType::float32 && std::ranges::none_of(networks, tells_apart)) {
    space.parts.clear();
  }
  return space;
}

Network q_network(const ObservationSpace& space, const Frames& frames,
                  const NetworkSettings& settings, const ActionSpace& actions) {
  require(!settings.factored || !actions.factors.empty(),
          "network.factored needs actions that have factors, and these have none");
  require(settings.dueling || settings.dueling_hidden == 0,
          "network.dueling_hidden has no effect unless network.dueling is true");
  Builder builder(settings, "network");
  ValueId x = builder.trunk(builder.join(
      builder.encode(ports_seen(space, frames, settings, "network"), frames.has_parts())));

  const int values = settings.dueling ? 1 : 0;
  int advantages = settings.factored ? 0 : actions.count;
  for (const int factor : actions.factors) advantages += settings.factored ? factor : 0;
  const bool distributional = settings.distribution != Distribution::none;
  const int atoms = distributional ? settings.atoms : 1;
  require((values + advantages) * atoms <= 2 * layers::max_width,
          "a head has at most {} outputs, and network.atoms times the actions is {}",
          2 * layers::max_width, (values + advantages) * atoms);
  if (settings.dueling_hidden > 0) {
    const ValueId value = builder.head(builder.stream(x), values * atoms);
    const ValueId advantage = builder.head(builder.stream(x), advantages * atoms);
    x = builder.add(layers::Concat{}, {value, advantage});
  } else {
    x = builder.head(x, (values + advantages) * atoms);
  }
  if (settings.factored) x = builder.add(layers::Factored{{}, actions.factors, values, atoms}, {x});
  if (settings.dueling) x = builder.add(layers::Dueling{{}, atoms}, {x});
  if (distributional) {
    const bool categorical = settings.distribution == Distribution::categorical;
    require(!categorical || settings.value_min < settings.value_max,
            "network.value_min must be below network.value_max");
    x = builder.add(layers::ExpectedValue{{},
                                          atoms,
                                          categorical,
                                          categorical ? settings.value_min : 0,
                                          categorical ? settings.value_max : 0},
                    {x});
  }
  builder.network().add_output(x);
  return builder.finish().network;
}

std::optional<kernels::Atoms> atoms_of(const Network& network) {
  const auto* last = std::get_if<layers::ExpectedValue>(&network[network.outputs()[0]].layer);
  return last != nullptr ? std::optional(last->support()) : std::nullopt;
}

Architecture actor_network(const ObservationSpace& space, const Frames& frames,
                           const NetworkSettings& settings, const ActionSpace& actions,
                           const std::string& table, bool gaussian) {
  require(!settings.dueling && !settings.factored, "an actor has no dueling or factored head");
  const std::vector<Port> seen = ports_seen(space, frames, settings, table);
  Builder builder(settings, table);
  const auto add_actor = [&](std::span<const Port> ports, int size, int choices = 0) {
    ValueId x = builder.trunk(builder.join(builder.encode(ports, frames.has_parts())));
    x = builder.head(x, choices > 0 ? choices : gaussian ? 2 * size : size);
    if (!gaussian && choices == 0) x = builder.add(layers::Activate{{}, Activation::tanh}, {x});
    builder.network().add_output(x);
  };
  if (frames.shares().empty()) add_actor(seen, static_cast<int>(actions.low.size()));
  for (std::size_t agent = 0; agent < frames.shares().size(); ++agent) {
    builder.enter(fmt::format("actors.{}.", agent));
    add_actor({&frames.shares()[agent], 1}, actions.agents[agent],
              actions.choices.empty() ? 0 : actions.choices[agent]);
  }
  return builder.finish();
}

Architecture critic_network(const ObservationSpace& space, const Frames& frames,
                            const NetworkSettings& settings, int action_size, int members,
                            int outputs) {
  Builder builder(settings, "critic");
  std::vector<ValueId> seen = builder.encode(ports_seen(space, frames, settings, "critic"), true);
  builder.remember(seen);
  seen.push_back(builder.network().add_input("action", {.width = action_size}));
  const ValueId joined = builder.join(seen);
  for (int member = 0; member < members; ++member) {
    if (members > 1) builder.enter(fmt::format("critics.{}.", member));
    builder.network().add_output(builder.head(builder.trunk(joined), outputs));
  }
  return builder.finish();
}

PolicyAndValue policy_and_value(const ObservationSpace& space, const Frames& frames,
                                const NetworkSettings& settings, const NetworkSettings& critic,
                                const ActionSpace& actions) {
  Builder builder(settings, "network");
  const ValueId x = builder.trunk(builder.join(
      builder.encode(ports_seen(space, frames, settings, "network"), frames.has_parts())));
  int width = actions.factors.empty() ? actions.count + static_cast<int>(actions.low.size()) : 0;
  for (const int factor : actions.factors) width += factor;
  const ValueId head = builder.head(x, width);
  const ValueId policy =
      actions.factors.empty() ? head : builder.add(layers::Factored{{}, actions.factors}, {head});

  const std::vector<ValueId> seen =
      builder.encode_more(ports_seen(space, frames, critic, "critic"), true);
  builder.enter("critic.");
  const ValueId value = builder.head(builder.trunk(builder.join(seen), {critic, "critic"}), 1);
  const Network& whole = builder.network();
  return {whole.part(std::array{head, value}), whole.part({&policy, 1}).compacted()};
}

NetworkSettings with_encoder_of(NetworkSettings settings, const NetworkSettings& other,
                                const ObservationSpace& space, const Frames& frames,
                                const std::string& table) {
  const Outline own(settings, table);
  const Outline theirs(other, table == "actor" ? "critic" : "actor");
  if (!own.encoder.empty() || theirs.encoder.empty() || !frames.shares().empty() ||
      !has_image(ports_seen(space, frames, settings, table))) {
    return settings;
  }
  settings.hidden.clear();
  settings.layer_norm = false;
  settings.recurrent = RecurrentCell::none;
  settings.layers.clear();
  for (const Listed& one : theirs.encoder) settings.layers.push_back(one.layer);
  settings.layers.push_back({std::string(join_kind)});
  for (const Listed& one : own.trunk) settings.layers.push_back(one.layer);
  return settings;
}

}  // namespace qflint
