// The start of an exported C file: from its caller's observation to what the first layers read.
#pragma once

#include <map>
#include <string>

#include "policy/export/c_source.h"
#include "policy/export/formats.h"

namespace qflint {

struct CInputs {
  /// What each port is, once the statements so far have run. Of text, the ids of its words...
  std::map<std::string, CArray> arrays;
  std::map<std::string, std::string> lengths;  ///< ...and how many of those are to be read.

  std::string parameters;    ///< Of the functions that take an observation...
  std::string arguments;     ///< ...and the same, passed on.
  std::string declarations;  ///< Public.
  std::string functions;
};

/// Adds the statements that check an observation, and then those that make its frames.
CInputs add_inputs(CSource& source, const PolicyModel& model);

}  // namespace qflint
