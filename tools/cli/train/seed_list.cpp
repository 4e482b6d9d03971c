#include "cli/train/seed_list.h"

#include <algorithm>
#include <charconv>
#include <set>
#include <sstream>
#include <string>

#include "core/require.h"
#include "core/text.h"

namespace qflint::cli {
namespace {

Seeds parse_seeds(const Value& value) {
  const std::string given = to_string(value);
  if (const auto* number = value.as<std::int64_t>()) {
    refuse("{}seeds = {} could be a seed or a count: write --seed {} or --seeds 0-{}", place(value),
           given, given, std::max<std::int64_t>(*number, 2) - 1);
  }
  const auto insist = [&](bool condition) {
    require(condition, "{}seeds must be like 0-9 or 1,2,5-7, not {:.80}", place(value), given);
  };
  const auto whole = [&](std::string_view text) {
    text = trim(text);
    std::int64_t seed = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), seed);
    insist(error == std::errc() && end == text.data() + text.size() && seed >= 0);
    return seed;
  };
  insist(value.as<std::string>() != nullptr || value.as<Value::List>() != nullptr);

  std::set<std::int64_t> seeds;
  std::istringstream parts(given.substr(1, given.size() - 2));  // Inside its quotes or brackets.
  for (std::string part; std::getline(parts, part, ',');) {
    const std::size_t dash = part.find('-');
    const std::int64_t first = whole(part.substr(0, dash));
    const std::int64_t last = dash == std::string::npos ? first : whole(part.substr(dash + 1));
    insist(first <= last);
    require(last - first < max_seeds - std::ssize(seeds), "{}there are at most {} seeds",
            place(value), max_seeds);
    for (std::int64_t i = 0; i <= last - first; ++i) {
      require(seeds.insert(first + i).second, "{}seed {} is given twice", place(value), first + i);
    }
  }
  insist(!seeds.empty());
  return {seeds.begin(), seeds.end()};
}

}  // namespace

Seeds take_seeds(Value& document) {
  const Value* several = document.find("seeds");
  if (several == nullptr) return {};
  const Value* one = document.find("seed");
  require(one == nullptr || one->overrides != several->overrides, "{}give seed or seeds, not both",
          place(*several));
  Seeds seeds = one != nullptr && one->overrides ? Seeds() : parse_seeds(*several);
  std::erase_if(std::get<Value::Table>(document.data),
                [](const Value::Member& member) { return fold(member.key) == "seeds"; });
  return seeds;
}

void check_resumed_seeds(const Seeds& earlier, const Seeds& now) {
  require(!earlier.empty() || now.empty(), "a run by itself cannot be resumed as a set of seeds");
  require(std::ranges::includes(now, earlier),
          "a set is resumed with all its seeds. To resume one, give its folder: DIR/seed-N");
}

}  // namespace qflint::cli
