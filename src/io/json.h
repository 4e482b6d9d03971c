#pragma once

#include <string>
#include <string_view>

#include "core/value.h"

namespace qflint {

/// Refuses bad JSON, repeated keys, nulls, and nesting more than 16 deep.
Value parse_json(std::string_view text);

/// Writes JSON on one line. A number that is not finite becomes null.
std::string to_json(const Value& value);

}  // namespace qflint
