// Generates the start of an exported C file, which turns an observation into the network's inputs.
#pragma once

#include <map>
#include <string>

#include "policy/export/c_source.h"
#include "policy/export/formats.h"

namespace qflint {

struct CInputs {
  /// The C array of each port, once the statements so far have run. For text, it holds the tokens.
  std::map<std::string, CArray> arrays;
  std::map<std::string, std::string> lengths;  ///< For each text, how many tokens to read.

  std::string parameters;    ///< The C parameter list of the functions that take an observation.
  std::string arguments;     ///< The matching argument list, to pass an observation on.
  std::string declarations;  ///< Declarations for the file's public interface.
  std::string functions;
};

/// Adds the statements that check an observation, and then those that make its frames.
CInputs add_inputs(CSource& source, const PolicyModel& model);

}  // namespace qflint
