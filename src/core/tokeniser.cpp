#include "core/tokeniser.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>

#include "core/require.h"

namespace qflint {
namespace {

constexpr std::size_t max_words = 1 << 16;
constexpr int max_decomposition = 32;  ///< The longest in Unicode is 18.

enum class Role {
  separator,
  letter,      ///< A letter or a digit.
  mark,        ///< An accent on the preceding character.
  apostrophe,  ///< Dropped, so that "don't" is "dont".
  word,        ///< A word by itself: a pictograph, or a character of a script with no spaces.
};

/// Most text is ASCII, which needs none of Unicode's tables.
constexpr utf8proc_int32_t ascii_end = 0x80;

Role role_of(utf8proc_int32_t code) {
  if ((code >= 'a' && code <= 'z') || (code >= '0' && code <= '9')) return Role::letter;
  if (code == ' ') return Role::separator;
  if (code == U'\'' || code == U'\u2019' || code == U'\u02BC') return Role::apostrophe;
  const utf8proc_category_t category = utf8proc_category(code);
  if (category == UTF8PROC_CATEGORY_SO) return Role::word;
  // The categories run through the letters, the marks and then the numbers.
  if (category < UTF8PROC_CATEGORY_LU || category > UTF8PROC_CATEGORY_NO) return Role::separator;
  if (category >= UTF8PROC_CATEGORY_MN && category <= UTF8PROC_CATEGORY_ME) return Role::mark;
  const bool kana = code >= 0x3040 && code <= 0x30FF;
  const bool han = (code >= 0x3400 && code <= 0x9FFF) || (code >= 0x2'0000 && code <= 0x3'FFFF);
  return kana || han ? Role::word : Role::letter;
}

/// Removes the first code point from `text`. If it is not valid, gives -1 and removes nothing.
utf8proc_int32_t take_code_point(std::string_view& text) {
  utf8proc_int32_t code = static_cast<unsigned char>(text[0]);
  const utf8proc_ssize_t bytes =
      code < ascii_end ? 1
                       : utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                          std::ssize(text), &code);
  if (bytes <= 0) return -1;
  text.remove_prefix(bytes);
  return code;
}

/// Reads text as words, each folded to one case and decomposed (Unicode's NFKD).
class Words {
 public:
  explicit Words(std::string_view text) : text_(text) {}

  /// The next word, or an empty one at the end of the text. It is valid until the next call.
  std::u32string_view next() {
    length_ = 0;
    bool complete = false;
    for (; fill(); ++part_) {
      const utf8proc_int32_t code = parts_[part_];
      const Role role = role_of(code);
      if (role == Role::apostrophe) continue;
      const bool continues = role == Role::mark || (role == Role::letter && !complete);
      if (length_ > 0 && !continues) break;
      if (role == Role::separator || (role == Role::mark && length_ == 0)) continue;
      complete = complete || role == Role::word;
      append(code);
    }
    return {word_.data(), length_};
  }

 private:
  /// Decomposes code points until `parts_` has one to read. Returns false at the end of the text.
  bool fill() {
    constexpr auto options = static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT |
                                                            UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);
    while (part_ >= part_count_) {
      const utf8proc_int32_t code = text_.empty() ? -1 : take_code_point(text_);
      if (code < 0) return false;
      part_ = 0;
      parts_[0] = code >= 'A' && code <= 'Z' ? code - 'A' + 'a' : code;
      part_count_ = code < ascii_end ? 1
                                     : utf8proc_decompose_char(code, parts_.data(),
                                                               max_decomposition, options, nullptr);
    }
    return true;
  }

  /// Appends to the word. Accents are sorted by combining class, since their order means nothing.
  void append(char32_t code) {
    if (length_ == Tokeniser::max_word_length) return;
    const auto class_of = [](char32_t c) {
      return utf8proc_get_property(static_cast<utf8proc_int32_t>(c))->combining_class;
    };
    const int rank = code < ascii_end ? 0 : class_of(code);
    std::size_t at = length_++;
    for (; rank > 0 && at > 0 && class_of(word_[at - 1]) > rank; --at) word_[at] = word_[at - 1];
    word_[at] = code;
  }

  std::string_view text_;
  std::array<utf8proc_int32_t, max_decomposition> parts_{};
  utf8proc_ssize_t part_ = 0;
  utf8proc_ssize_t part_count_ = 0;
  std::array<char32_t, Tokeniser::max_word_length> word_{};
  std::size_t length_ = 0;
};

void append_utf8(std::u32string_view word, std::string& text) {
  for (const char32_t code : word) {
    std::array<utf8proc_uint8_t, 4> bytes{};
    const auto count = utf8proc_encode_char(static_cast<utf8proc_int32_t>(code), bytes.data());
    text.append(bytes.begin(), bytes.begin() + count);
  }
}

}  // namespace

std::size_t valid_utf8_bytes(std::string_view text) {
  std::string_view rest = text;
  while (!rest.empty() && take_code_point(rest) >= 0) {
  }
  return text.size() - rest.size();
}

void check_utf8(std::string_view text, const char* what) {
  const std::size_t valid = valid_utf8_bytes(text);
  require(valid == text.size(), "{} is not valid UTF-8 at byte {}", what, valid);
}

Tokeniser::Tokeniser(std::string_view vocabulary) {
  check_utf8(vocabulary, "the vocabulary");
  Words words(vocabulary);
  for (std::u32string_view word = words.next(); !word.empty(); word = words.next()) {
    if (!ids_.emplace(word, size()).second) continue;
    require(ids_.size() <= max_words, "the vocabulary has more than {} words", max_words);
    if (!vocabulary_.empty()) vocabulary_ += ' ';
    append_utf8(word, vocabulary_);
  }
  require(!ids_.empty(), "observations of text need a vocabulary with at least one word");
}

void Tokeniser::encode(std::string_view text, std::span<std::int32_t> tokens) const {
  Words words(text);
  for (std::int32_t& token : tokens) {
    const std::u32string_view word = words.next();
    const auto known = word.empty() ? ids_.end() : ids_.find(word);
    token = known != ids_.end() ? known->second : word.empty() ? padding : unknown;
  }
}

}  // namespace qflint
