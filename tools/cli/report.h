// Results, in words and as JSON.
#pragma once

#include <filesystem>
#include <string>

#include "core/value.h"
#include "qflint/train.hpp"

namespace qflint::cli {

/// "487.2 ± 21.0 over 100 episodes"
std::string describe(const Score& score);
void put_score(Value& object, const Score& score);
void print_json(const Value& object);

/// "1,234,567"
std::string with_commas(std::int64_t number);

/// The policy in a run's folder, or the path itself.
std::filesystem::path policy_path(const std::string& folder_or_file);

}  // namespace qflint::cli
