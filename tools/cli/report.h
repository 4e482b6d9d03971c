// Results, in words and as JSON.
#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "core/value.h"
#include "qflint/train.hpp"
#include "train/aggregate.h"

namespace qflint::cli {

/// "487.2 ± 21.0 over 100 episodes"
std::string describe(const Score& score);
void put_score(Value& object, const Score& score);
void put_aggregate(Value& object, const Aggregate& aggregate);
void put_warnings(Value& object, std::span<const Warning> warnings);
void print_json(const Value& object);

/// Prints a note on standard error, about something that does not stop the command.
void remark(const std::string& text);
void print_warning(const Warning& warning);

/// "1,234,567"
std::string with_commas(std::int64_t number);

/// The policy in a run's folder, or the path itself.
std::filesystem::path policy_path(const std::string& folder_or_file);

}  // namespace qflint::cli
