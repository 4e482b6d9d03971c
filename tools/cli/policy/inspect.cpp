#include <fmt/format.h>

#include "agents/checkpoint.h"
#include "cli/commands.h"
#include "cli/policy/layer_table.h"
#include "cli/report.h"
#include "core/text.h"
#include "io/toml.h"
#include "os/path.h"
#include "policy/export/flattening.h"
#include "policy/model.h"

namespace qflint::cli {

int inspect(const Arguments& arguments) {
  if (Checkpoint::is_one(os::path_of(arguments.subject))) return inspect_checkpoint(arguments);
  const Policy policy = Policy::load(policy_path(arguments.subject));
  const PolicyModel model = *model_of(policy);
  PolicySettings settings = model.settings;
  Value description = declare(settings).write();
  const auto parameters = static_cast<std::int64_t>(model.network.parameter_count());
  const std::vector<Tensor> tensors = model.tensors();
  const std::vector<std::string> flattening = describe_flattening(model);

  if (arguments.json) {
    Value::Table shapes;
    for (const Tensor& tensor : tensors) shapes.push_back({tensor.name, list_of(tensor.shape)});
    Value::Table notes;
    for (const auto& [key, text] : model.notes) notes.push_back({key, {text}});
    description.put("parameters", {parameters});
    description.put("layers", list_layers(model.network));
    description.put("tensors", {shapes});
    description.put("notes", {notes});
    Value::List lines;
    for (const std::string& line : flattening) lines.push_back({line});
    description.put("flattening", {lines});
    print_json(description);
    return 0;
  }
  fmt::print("A qflint policy of {} parameters.\n\n", with_commas(parameters));
  print_layers(model.network);
  for (const Tensor& tensor : tensors)
    fmt::print("{:<22} {}\n", tensor.name, fmt::join(tensor.shape, " x "));
  for (const auto& [key, text] : model.notes)
    fmt::print("{:<23}{}\n", printable(key), printable(text));
  if (!flattening.empty()) fmt::print("\n{}:\n", flattening_title);
  for (const std::string& line : flattening) fmt::print("  {}\n", printable(line));
  fmt::print("\n{}", to_toml(description));
  return 0;
}

}  // namespace qflint::cli
