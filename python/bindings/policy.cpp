// A policy acts with the GIL held, since releasing it takes longer than running a small network.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <algorithm>
#include <map>

#include "bindings/module.h"
#include "bindings/steps.h"
#include "core/require.h"
#include "nn/architecture.h"
#include "nn/graph.h"
#include "nn/weights.h"
#include "policy/model.h"
#include "qflint/export.hpp"

namespace qflint::python {
namespace {

bool remembers(const Policy& policy) {
  const std::shared_ptr<const PolicyModel> model = model_of(policy);
  return model->settings.frames.stack > 1 || model->network.state_size() > 0;
}

/// Grows the batch size, unless the rows hold stacked frames or hidden state that would be lost.
void make_room(Policy& policy, std::size_t rows) {
  if (std::cmp_greater(rows, policy.rows()) && !remembers(policy)) {
    policy = policy.batched(static_cast<int>(rows));
  }
}

nb::object policy_act(Policy& policy, nb::handle values, nb::handle mask) {
  const Observations observations(values, mask, policy.observation_space());
  if (!observations.is_batch()) return to_python(policy.act(observations.all()[0]));
  std::vector<Action> actions(observations.all().size());
  make_room(policy, actions.size());
  policy.act(observations.all(), actions);
  return to_python(actions, policy.action_space());
}

nb::object policy_values(Policy& policy, nb::handle values, nb::handle mask) {
  const Observations observations(values, mask, policy.observation_space());
  if (!observations.is_batch()) return make_row(policy.values(observations.all()[0]));
  make_room(policy, observations.all().size());
  return make_array(policy.values(observations.all()),
                    Shape{std::ssize(observations.all()), policy.action_space().count});
}

/// Without a graph, the settings say what the network is.
Policy policy_from_tensors(nb::handle tables, nb::handle shape, const nb::dict& arrays,
                           nb::handle graph) {
  const Spaces spaces = read_spaces(tables);
  PolicySettings settings = {spaces.observations, spaces.actions};
  declare(settings).read(to_value(shape));
  settings.observation = as_seen_by(settings.observation, {settings.network});
  settings = narrowed(settings);
  std::vector<Tensor> tensors;
  std::map<std::string, std::vector<float>> others = {{normalisation_tensor, {}},
                                                      {log_std_tensor, {}}};
  for (const auto [name, values] : arrays) {
    const Array<float> array = read_floats(values, "a tensor");
    Tensor tensor = {nb::cast<std::string>(name),
                     {array.shape.begin(), array.shape.end()},
                     {array.values.begin(), array.values.end()}};
    if (!others.contains(tensor.name)) {
      tensors.push_back(std::move(tensor));
      continue;
    }
    require(all_finite(tensor.values), "'{}' holds a value that is not finite", tensor.name);
    others[tensor.name] = std::move(tensor.values);
  }
  const Network network =
      graph.is_none() ? network_of(settings) : network_of(settings, to_value(graph));
  return policy_of(
      std::make_shared<PolicyModel>(settings, network, import_weights(network, tensors),
                                    others[normalisation_tensor], others[log_std_tensor]));
}

nb::dict policy_tensors(const Policy& policy) {
  nb::dict arrays;
  for (const Tensor& tensor : model_of(policy)->tensors()) {
    arrays[tensor.name.c_str()] =
        make_array<float>(tensor.values, Shape(tensor.shape.begin(), tensor.shape.end()));
  }
  return arrays;
}

nb::object policy_settings(const Policy& policy) {
  PolicySettings settings = model_of(policy)->settings;
  nb::object tables = to_python(declare(settings).write_used());
  for (const char* space : {"observation", "action"}) nb::del(tables[space]);
  tables["int8"] = settings.int8;
  return tables;
}

/// A copy of the model that also says how its spaces were flattened.
PolicyModel with_note(const Policy& policy, const std::string& note) {
  PolicyModel noted = *model_of(policy);
  noted.notes = with_spaces_note(std::move(noted.notes), note);
  return noted;
}

void save_policy(const Policy& policy, const std::filesystem::path& path, const std::string& note) {
  const PolicyModel noted = with_note(policy, note);
  const WithoutGil released;
  write_policy(noted, path);
}

/// Each row's episode state as bytes: its stacked frames, and then its hidden state.
nb::list policy_frames(Policy& policy) {
  nb::list rows;
  for (int row = 0; row < policy.rows(); ++row) {
    const std::span<std::byte> frames = frames_of(policy, row);
    const std::span<float> state = state_of(policy, row);
    rows.append(nb::bytes(frames.data(), frames.size()) +
                nb::bytes(state.data(), state.size_bytes()));
  }
  return rows;
}

Policy with_frames(const Policy& policy, const nb::list& rows) {
  Policy copy = policy.batched(static_cast<int>(rows.size()));
  if (!remembers(policy)) return copy;
  for (int row = 0; row < copy.rows(); ++row) {
    const auto given = nb::cast<nb::bytes>(rows[row]);
    const std::span<std::byte> frames = frames_of(copy, row);
    const std::span<std::byte> state = std::as_writable_bytes(state_of(copy, row));
    require(given.size() == frames.size() + state.size(), "the frames are not this policy's");
    const auto* bytes = static_cast<const std::byte*>(given.data());
    std::copy_n(bytes, frames.size(), frames.begin());
    std::copy_n(bytes + frames.size(), state.size(), state.begin());
  }
  return copy;
}

Policy policy_sampling(const Policy& policy, std::uint64_t seed, std::uint64_t draws) {
  Policy copy = policy.sampling(seed);
  random_of(copy).value().draws = draws;
  return copy;
}

/// The seed and the draw count with which `sampling` would continue from here, or None.
nb::object policy_draws(const Policy& policy) {
  const std::optional<kernels::Random>& random = random_of(policy);
  return random ? nb::object(nb::make_tuple(random->seed, random->draws)) : nb::none();
}

void export_to(const Policy& policy, const std::filesystem::path& path, const std::string& format,
               const std::string& prefix, const std::string& note) {
  require(format == "onnx" || format == "c", "the format is onnx or c, not '{:.40}'", format);
  export_policy(policy_of(std::make_shared<PolicyModel>(with_note(policy, note))), path,
                {format == "c" ? ExportFormat::c : ExportFormat::onnx, prefix});
}

}  // namespace

void bind_policy(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Policy>(module, "Policy")
      .def_static("load", &Policy::load, nb::call_guard<WithoutGil>())
      .def_static("from_bytes",
                  [](const nb::bytes& contents) {
                    return Policy::from_bytes(
                        {static_cast<const std::byte*>(contents.data()), contents.size()});
                  })
      .def_static("from_tensors", policy_from_tensors, "spaces"_a, "settings"_a, "tensors"_a,
                  "graph"_a = nb::none())
      .def("save", save_policy)
      .def("export_to", export_to)
      .def("act", policy_act, "observation"_a.none(), "mask"_a = nb::none(),
           "See qflint.Policy.act.")
      .def("values", policy_values, "observation"_a.none(), "mask"_a = nb::none(),
           "See qflint.Policy.values.")
      .def(
          "reset",
          [](Policy& policy, std::optional<int> row) { row ? policy.reset(*row) : policy.reset(); },
          "row"_a.none())
      .def("distributions", [](const Policy& policy) { return make_row(distributions_of(policy)); })
      .def("batched", &Policy::batched)
      .def("sampling", policy_sampling)
      .def("draws", policy_draws)
      .def("frames", policy_frames)
      .def("with_frames", with_frames)
      .def("rows", &Policy::rows)
      .def("publish", &Policy::publish)
      .def("quantised", &Policy::quantised)
      .def("actor", &Policy::actor)
      .def("tensors", policy_tensors)
      .def("graph",
           [](const Policy& policy) { return to_python(write_graph(model_of(policy)->network)); })
      .def("has_parts",
           [](const Policy& policy) { return !policy.observation_space().parts.empty(); })
      .def("settings", policy_settings)
      .def("spaces",
           [](const Policy& policy) {
             return to_python(policy.observation_space(), policy.action_space());
           })
      .def("note", [](const Policy& policy) { return spaces_note_in(model_of(policy)->notes); });
}

}  // namespace qflint::python
