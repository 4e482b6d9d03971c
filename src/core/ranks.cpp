#include "core/ranks.h"

#include <algorithm>
#include <bit>
#include <map>
#include <sstream>

#include "core/require.h"

namespace qflint {
namespace {

std::map<std::string, std::string> read_lines(const std::string& text) {
  std::map<std::string, std::string> values;
  std::istringstream lines(text);
  for (std::string key, value; std::getline(lines, key) && std::getline(lines, value);)
    values[key] = value;
  return values;
}

}  // namespace

std::span<const std::int64_t> Ranks::gather_numbers(const char* purpose,
                                                    std::span<const std::int64_t> own) {
  const std::span all = std::span(numbers_).first(size_ * own.size());
  gather(purpose, std::as_bytes(own), std::as_writable_bytes(all));
  return all;
}

std::int64_t Ranks::least(const char* purpose, std::int64_t own) {
  return std::ranges::min(gather_numbers(purpose, {&own, 1}));
}

double Ranks::mean(const char* purpose, double own) {
  const auto bits = std::bit_cast<std::int64_t>(own);
  double sum = 0;
  for (const std::int64_t one : gather_numbers(purpose, {&bits, 1}))
    sum += std::bit_cast<double>(one);
  return sum / size_;
}

int Ranks::first_to_differ(const char* purpose, std::int64_t own) {
  const std::span<const std::int64_t> all = gather_numbers(purpose, {&own, 1});
  for (int other = 1; other < size_; ++other) {
    if (all[other] != all[0]) return other;
  }
  return 0;
}

std::vector<std::string> Ranks::exchange(const char* purpose, std::string_view own) {
  const std::int64_t length = std::ssize(own);
  const std::span<const std::int64_t> lengths = gather_numbers(purpose, {&length, 1});
  const auto longest = static_cast<std::size_t>(std::ranges::max(lengths));
  std::string all(size_ * longest, '\0');
  own.copy(&all[rank_ * longest], own.size());
  const std::span bytes = std::as_writable_bytes(std::span(all));
  gather(purpose, bytes.subspan(rank_ * longest, longest), bytes);
  std::vector<std::string> texts(size_);
  for (int other = 0; other < size_; ++other)
    texts[other] = all.substr(other * longest, lengths[other]);
  return texts;
}

std::string Ranks::from_first(const char* purpose, std::string_view own) {
  return exchange(purpose, is_first() ? own : "")[0];
}

void Ranks::expect_same(const char* purpose, const Value& table) {
  std::string lines;
  for (const auto& [key, value] : leaves(table))
    lines += fmt::format("{}\n{}\n", key, to_string(value));
  const std::vector<std::string> all = exchange(purpose, lines);
  for (int other = 1; other < size_; ++other) {
    if (all[other] == all[0]) continue;
    std::map first = read_lines(all[0]);
    std::map theirs = read_lines(all[other]);
    for (const auto& [key, value] : first) theirs.try_emplace(key, "nothing");
    for (const auto& [key, value] : theirs) {
      const std::string& expected = first.try_emplace(key, "nothing").first->second;
      require(value == expected, "rank {} has {:.80} = {:.200}, but rank 0 has {:.200}", other, key,
              value, expected);
    }
  }
}

}  // namespace qflint
