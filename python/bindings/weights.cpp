// The engine functions that the weight importers call.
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

/// The inputs that a policy's graph can have, given its settings `frames` and `network`.
nb::list input_ports(nb::handle spaces, nb::handle given) {
  PolicySettings settings = {read_spaces(spaces).observations, {}};
  declare(settings).read(to_value(given));
  const Frames frames(as_seen_by(settings.observation, {settings.network}), settings.frames);
  nb::list ports;
  for (const FramePart& part : frames.parts()) {
    const ValueShape& shape = part.port.shape;
    ports.append(nb::make_tuple(
        part.port.name, nb::make_tuple(shape.planes, shape.height, shape.width, shape.channels),
        shape.image, shape.type == ElementType::uint8));
  }
  return ports;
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
  module.def("input_ports", input_ports);
  module.def("tokenise", tokenise);
  module.def("read_safetensors", read_safetensors);
}

}  // namespace qflint::python
