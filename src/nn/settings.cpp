#include "nn/settings.h"

#include "core/declarations.h"
#include "core/parts.h"
#include "core/text.h"

namespace qflint {
namespace {

/// The keys of every kind of layer together. Each kind declares which it takes, and their ranges.
Settings declare_fields(LayerSettings& settings) {
  constexpr Range any = {INT32_MIN, INT32_MAX};
  constexpr std::size_t longest = 4;
  Settings list;
  list.add("units", settings.units, any, "");
  list.add("filters", settings.filters, any, "");
  list.add("kernel", settings.kernel, any, longest, "");
  list.add("stride", settings.stride, any, longest, "");
  list.add_choice("padding", settings.padding, {"valid", "same"}, "");
  list.add("pad", settings.pad, any, longest, "");
  return list;
}

/// Writes only the fields that differ from their defaults.
Value::Table write_fields(const LayerSettings& settings) {
  LayerSettings given = {"",
                         settings.units,
                         settings.filters,
                         settings.kernel,
                         settings.stride,
                         settings.padding,
                         settings.pad};
  LayerSettings unset = {""};
  const Value defaults = declare_fields(unset).write();
  Value::Table members = leaves(declare_fields(given).write());
  std::erase_if(members, [&](const Value::Member& member) {
    return to_string(member.value) == to_string(*defaults.find(member.key));
  });
  return members;
}

Layer listed_kind(const std::string& kind, const Value& at, const std::string& label) {
  const std::optional<Layer> layer = find_kind(kind);
  if (layer && traits_of(*layer).listed) return *layer;
  std::vector<std::string> names;
  for (const Layer& known : layer_kinds()) {
    if (traits_of(known).listed) names.push_back(kind_of(known));
  }
  names.insert(names.end(), {std::string(residual_kind), std::string(join_kind)});
  refuse("{}{}.kind must be {}, not '{:.40}'{}", place(at), label, format_choices(names),
         printable(kind), suggestion(kind, names));
}

/// Reads and writes a list of layers, and enforces the limits on its length and nesting.
class LayerList {
 public:
  Value write(const std::vector<LayerSettings>& list, const std::string& label, int depth = 0) {
    Value::List items;
    for (const LayerSettings& layer : list) {
      const std::string own = enter(label, items.size(), depth);
      Value::Table members = write_fields(layer);
      members.insert(members.begin(), {"kind", {layer.kind}});
      if (!layer.layers.empty()) {
        members.push_back({"layers", write(layer.layers, own + ".layers", depth + 1)});
      }
      items.push_back({members});
    }
    return {items};
  }

  std::vector<LayerSettings> read(const Value::List& items, const std::string& label,
                                  int depth = 0) {
    std::vector<LayerSettings> list;
    for (const Value& item : items) {
      list.push_back(read_one(item, enter(label, list.size(), depth), depth));
    }
    return list;
  }

 private:
  std::string enter(const std::string& label, std::size_t index, int depth) {
    require(depth <= max_nesting, "{} nests residual blocks more than {} deep", label, max_nesting);
    require(++count_ <= max_listed_layers, "{} takes the list past {} layers", label,
            max_listed_layers);
    return fmt::format("{}[{}]", label, index);
  }

  LayerSettings read_one(const Value& item, const std::string& label, int depth) {
    const Value* kind = item.find("kind");
    if (kind == nullptr || kind->as<std::string>() == nullptr) {
      refuse("{}{} needs a `kind`, such as 'dense'", place(item), label);
    }
    LayerSettings settings = {fold(*kind->as<std::string>())};
    std::string as_typed;
    Settings own;
    own.add("kind", as_typed, "");
    if (settings.kind == residual_kind) {
      own.add_tables("layers", max_listed_layers, "", {}, [&](const Value::List& inner) {
        settings.layers = read(inner, label + ".layers", depth + 1);
      });
      own.read(item, label);
      require(!settings.layers.empty(), "{}{} needs `layers`", place(*kind), label);
    } else if (settings.kind == join_kind) {
      require(depth == 0, "{}{} cannot join the parts inside a residual block", place(*kind),
              label);
      own.read(item, label);
    } else {
      Layer layer = listed_kind(settings.kind, *kind, label);
      Settings fields = own;
      own.nest("", declare_layer(layer));
      own.read(item, label);
      fields.nest("", declare_fields(settings));
      fields.read(item, label);
    }
    return settings;
  }

  int count_ = 0;
};

}  // namespace

bool is_recurrent(const LayerSettings& layer) {
  const std::optional<Layer> own = find_kind(layer.kind);
  return (own && std::holds_alternative<layers::Recurrent>(*own)) ||
         std::ranges::any_of(layer.layers, is_recurrent);
}

bool BodySettings::is_recurrent() const {
  return recurrent != RecurrentCell::none || std::ranges::any_of(layers, qflint::is_recurrent);
}

Settings declare(Convolution& settings) {
  Settings list;
  list.add("filters", settings.filters, {1, 4096}, "Output channels.");
  layers::declare_window(list, settings);
  return list;
}

Settings declare_body(const BodySettings& settings, const std::string& table,
                      const std::function<bool()>& head_is_activated) {
  const auto& names = layers::activation_names;
  Settings list;
  list.add_records<Convolution>("convolutions", settings.convolutions, 16, declare,
                                "Convolutions, in order, for each input image.");
  list.add("hidden", settings.hidden, {1, layers::max_width}, max_hidden_layers,
           "Widths of the hidden dense layers.");
  list.add_choice("activation", settings.activation, {names.begin(), names.end()},
                  "Follows every layer but the last.");
  list.add("layer_norm", settings.layer_norm,
           "LayerNorm in each convolution and hidden layer, before its activation.");
  list.add_tables(
      "layers", max_listed_layers, "Any [list of layers](networks.md#a-list-of-layers).",
      [settings, table] { return LayerList().write(settings.layers, table + ".layers"); },
      [settings, table](const Value::List& items) {
        settings.layers = LayerList().read(items, table + ".layers");
      });
  list.add("inputs", settings.inputs, max_parts,
           "The [parts of an observation](networks.md#observations-of-several-parts) that the "
           "network reads. Empty means all.");
  list.add("embedding", settings.embedding, {1, 4096}, "The size of a token's embedding.");
  list.add("lstm", settings.lstm, {1, 4096}, "The hidden size of the LSTM that reads text.");
  list.add_choice("recurrent", settings.recurrent, {"none", "gru", "lstm"},
                  "A [recurrent layer](memory.md) across an episode, before the hidden layers.");
  list.add("recurrent_size", settings.recurrent_size, {1, 4096},
           "The recurrent layer's hidden size.");

  list.only_if({"recurrent_size"},
               {"recurrent", "is gru or lstm", differs(settings.recurrent, RecurrentCell::none)});
  list.only_if({"activation", "layer_norm"},
               {"hidden", "has a layer, or there is a convolution", [=] {
                  return !settings.hidden.empty() || !settings.convolutions.empty() ||
                         head_is_activated();
                }});
  list.only_if(
      {"activation", "layer_norm"},
      {"layers", "is empty", [=] { return settings.layers.empty() || head_is_activated(); }});
  list.only_if({"convolutions", "hidden"},
               {"layers", "is empty", [=] { return settings.layers.empty(); }});
  return list;
}

Settings declare(NetworkSettings& settings) {
  Settings list = declare_body(BodySettings::of(settings), "network", [&settings] {
    return settings.dueling && settings.dueling_hidden > 0;
  });
  list.add("dueling", settings.dueling,
           "Q = V + A - mean A, from a value and an advantage stream.");
  list.add("dueling_hidden", settings.dueling_hidden, {0, layers::max_width},
           "The width of a hidden layer in each stream, or 0 for none.");
  list.only_if({"dueling_hidden"}, {"dueling", "is true", equals(settings.dueling, true)});
  list.add(
      "factored", settings.factored,
      "A head for each factor of an action, such as its verb and its object. Q is their mean.");
  return list;
}

Settings declare_distribution(NetworkSettings& settings) {
  constexpr Range returns = {-layers::ExpectedValue::max_return, layers::ExpectedValue::max_return};
  Settings list;
  list.add_choice("distribution", settings.distribution, {"none", "categorical", "quantile"},
                  "Learn each action's whole distribution of returns, as in C51 or QR-DQN.");
  list.add("atoms", settings.atoms, {2, kernels::max_atoms}, "The number of atoms or quantiles.");
  list.add("value_min", settings.value_min, returns, "The return of the lowest atom.");
  list.add("value_max", settings.value_max, returns, "The return of the highest atom.");
  list.only_if({"atoms"}, {"distribution", "is categorical or quantile",
                           differs(settings.distribution, Distribution::none)});
  list.only_if(
      {"value_min", "value_max"},
      {"distribution", "is categorical", equals(settings.distribution, Distribution::categorical)});
  return list;
}

void declare_normalise(Settings& list, bool& normalise, double& limit) {
  list.add("normalise", normalise,
           "Normalise float vectors by their running mean and standard deviation.");
  list.add("normalise_limit", limit, {.low = 0, .low_excluded = true},
           "Normalised values are clipped to this magnitude.");
  list.only_if({"normalise_limit"}, {"normalise", "is true", equals(normalise, true)});
}

Layer make_layer(const LayerSettings& settings, const std::string& label) {
  Layer layer = listed_kind(settings.kind, {}, label);
  declare_layer(layer).read({write_fields(settings)}, label);
  return layer;
}

}  // namespace qflint
