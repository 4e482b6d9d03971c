// What the importers of weights ask of the engine.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>

#include "bindings/module.h"
#include "bindings/steps.h"
#include "core/require.h"
#include "io/file.h"
#include "io/safetensors.h"
#include "nn/architecture.h"
#include "policy/model.h"

namespace qflint::python {
namespace {

/// The planes, height, width and channels of a stack of frames, or of what convolutions make of it.
nb::tuple input_shape(nb::handle spaces, nb::handle frames, nb::handle convolutions) {
  PolicySettings settings = {read_spaces(spaces).observations, {}};
  Value given;
  given.put("frames", to_value(frames, "frames"));
  given.put("network.convolutions", to_value(convolutions, "convolutions"));
  declare(settings).read(given);
  require(settings.observation.type != ElementType::parts,
          "a network for observations of several pictures, vectors or texts cannot be imported");
  settings.observation.parts.clear();
  ValueShape shape = stack_shape(settings.observation, settings.frames);
  if (!settings.network.convolutions.empty()) {
    settings.network.hidden.clear();
    const Network network = q_network(settings.observation, {settings.observation, settings.frames},
                                      settings.network, {1});
    shape = network[network.nodes().back().inputs[0]].shape;
  }
  return nb::make_tuple(shape.planes, shape.height, shape.width, shape.channels);
}

nb::object tokenise(nb::handle spaces, const nb::list& texts) {
  const ObservationSpace space = read_spaces(spaces).observations;
  require(space.type == ElementType::text, "this policy does not read text");
  const Observations observations(texts, nb::none(), space);
  const Tokeniser tokeniser(space.vocabulary);
  std::vector<std::int32_t> tokens(observations.all().size() * space.size());
  std::span<std::int32_t> rest = tokens;
  for (const Observation& observation : observations.all()) {
    tokeniser.encode(observation.text(), rest.first(space.size()));
    rest = rest.subspan(space.size());
  }
  return make_array<std::int32_t>(tokens, Shape{std::ssize(observations.all()), space.shape[0]});
}

nb::dict read_safetensors(const std::filesystem::path& path) {
  constexpr std::size_t largest_file = std::size_t{1} << 32;
  const std::string bytes = read_file(path, largest_file);
  nb::dict tensors;
  try {
    for (const auto& [name, view] : Safetensors::parse(bytes).tensors) {
      nb::list shape;
      for (const std::int64_t extent : view.shape) shape.append(extent);
      tensors[nb::cast(name)] =
          nb::make_tuple(view.type, shape, nb::bytes(view.bytes.data(), view.bytes.size()));
    }
  } catch (const InputError& error) {
    refuse("cannot read {}: {}", path.string(), error.what());
  }
  return tensors;
}

}  // namespace

void bind_weights(nb::module_& module) {
  module.def("input_shape", input_shape);
  module.def("tokenise", tokenise);
  module.def("read_safetensors", read_safetensors);
}

}  // namespace qflint::python
