// Converts UTF-8 text to tokens, one per word. docs/text.md gives the rules.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>

namespace qflint {

/// The length of the longest prefix of `text` that is valid UTF-8.
std::size_t valid_utf8_bytes(std::string_view text);

/// Refuses bytes that are not UTF-8, and says where. `what` names them in the message.
void check_utf8(std::string_view text, const char* what);

class Tokeniser {
 public:
  static constexpr std::int32_t padding = 0;
  static constexpr std::int32_t unknown = 1;
  static constexpr std::int32_t first_word = 2;
  static constexpr std::size_t max_word_length = 64;  ///< In code points. The rest is ignored.

  /// `vocabulary` is any text. Its words are numbered in order of first appearance.
  explicit Tokeniser(std::string_view vocabulary);

  /// Fills `tokens` from the first words of valid UTF-8, then with padding. It allocates nothing.
  void encode(std::string_view text, std::span<std::int32_t> tokens) const;

  /// The vocabulary size: every token is below this.
  [[nodiscard]] int size() const { return first_word + static_cast<int>(ids_.size()); }

  /// The words in token order, separated by spaces.
  [[nodiscard]] const std::string& vocabulary() const { return vocabulary_; }

 private:
  std::map<std::u32string, std::int32_t, std::less<>> ids_;
  std::string vocabulary_;
};

}  // namespace qflint
