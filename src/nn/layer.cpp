#include "nn/layer.h"

#include "core/text.h"

namespace qflint {

const std::vector<Layer>& layer_kinds() {
  static const std::vector<Layer> kinds = []<class... Kinds>(const std::variant<Kinds...>&) {
    std::vector<Layer> all = {Kinds{}...};
    for (std::size_t i = static_cast<std::size_t>(Activation::relu) + 1;
         i < layers::activation_names.size(); ++i) {
      all.emplace_back(layers::Activate{{}, static_cast<Activation>(i)});
    }
    all.emplace_back(
        layers::Recurrent{{}, {0, layers::Recurrent().shape.units, RecurrentCell::gru}});
    return all;
  }(Layer());
  return kinds;
}

std::optional<Layer> find_kind(std::string_view kind) {
  const auto found = std::ranges::find(layer_kinds(), fold(kind), kind_of);
  return found != layer_kinds().end() ? std::optional(*found) : std::nullopt;
}

std::string kind_of(const Layer& layer) {
  return std::visit([](const auto& own) { return own.kind(); }, layer);
}

const layers::Traits& traits_of(const Layer& layer) {
  return *std::visit([]<class Own>(const Own&) { return &Own::traits; }, layer);
}

Settings declare_layer(Layer& layer) {
  Settings list;
  std::visit([&](auto& own) { own.declare(list); }, layer);
  return list;
}

}  // namespace qflint
