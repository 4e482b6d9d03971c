// Puts an exported C file together.
#include <algorithm>
#include <array>

#include "policy/export/c_interface.h"
#include "policy/export/c_layers.h"
#include "policy/export/c_routines.h"
#include "policy/export/flattening.h"

namespace qflint {
namespace {

/// The part of the file's public interface that depends on the action space.
struct CInterface {
  std::string declarations;
  std::string functions;
};

CInterface give_actions(CSource& source, const ActionSpace& space) {
  if (!space.continuous()) {
    return {fill_in(c_interface::choice_declarations, {{"count", space.count}}),
            std::string(c_interface::choice_functions)};
  }
  source.constant({"action_low", {std::ssize(space.low)}, space.low});
  source.constant({"action_high", {std::ssize(space.high)}, space.high});
  return {fill_in(c_interface::continuous_declarations, {{"size", space.low.size()}}),
          std::string(c_interface::continuous_functions)};
}

/// The lines as a comment, in literals short enough for any compiler's lines.
std::string comment_on(std::string_view title, const std::vector<std::string>& lines) {
  constexpr std::size_t piece = 72;
  std::string code = lines.empty() ? "" : fmt::format("\n// {}:\n", title);
  for (const std::string& line : lines) {
    for (std::size_t at = 0; at < line.size(); at += piece) {
      code += fmt::format("// {}{}\n", at == 0 ? "" : "  ", c_string(line.substr(at, piece)));
    }
  }
  return code;
}

}  // namespace

std::string to_c(const PolicyModel& model, const std::string& prefix, Footprint& footprint) {
  const ActionSpace& actions = model.settings.action;
  CSource source;
  source.define(c_routines::all_finite);
  const CInputs input = add_inputs(source, model);
  add_layers(source, model, input);
  const CInterface output = give_actions(source, actions);

  footprint = {source.constant_bytes, source.state_bytes()};

  const bool needs_math = std::ranges::any_of(
      std::array{"tanhf(", "sqrtf(", "expf(", "expm1f(", "erfcf(", "rintf("},
      [&](const char* call) { return source.definitions.find(call) != std::string::npos; });
  const std::string includes =
      fmt::format("{}{}#include <string.h>\n", needs_math ? "#include <math.h>\n" : "",
                  input.lengths.empty() ? "" : "#include <stdlib.h>\n");
  const std::string code =
      fill_in(c_interface::outline, {{"version", QFLINT_VERSION},
                                     {"flash", footprint.flash},
                                     {"ram", footprint.ram},
                                     {"members", source.state_members()},
                                     {"declarations", input.declarations + output.declarations},
                                     {"includes", includes},
                                     {"definitions", source.definitions},
                                     {"statements", source.statements},
                                     {"functions", output.functions + input.functions},
                                     {"parameters", input.parameters},
                                     {"arguments", input.arguments},
                                     {"outputs", actions.count + actions.low.size()},
                                     {"constants", source.constants}});
  std::vector<std::string> notes;
  for (const auto& [key, note] : model.notes) notes.push_back(fmt::format("{}: {}", key, note));
  // The user's text comes last, so that nothing in it is replaced.
  return with_prefix(code, prefix) + comment_on(flattening_title, describe_flattening(model)) +
         comment_on("The policy's notes", notes);
}

}  // namespace qflint
