// Collects the parts of an exported C file. In all of them, `$` stands for the prefix and `@` for
// the prefix in capitals.
#pragma once

#include <fmt/format.h>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/safetensors.h"

namespace qflint {

/// A placeholder `<name>` in a C template, and the text that replaces it.
struct Blank {
  template <class T>
  Blank(std::string_view key, const T& value)
      : name(fmt::format("<{}>", key)), text(fmt::to_string(value)) {}

  std::string name;
  std::string text;
};
using Blanks = std::initializer_list<Blank>;

std::string fill_in(std::string_view code, Blanks blanks);

/// Substitutes the prefix for `$` and `@`. Refuses a prefix that cannot start a C name.
std::string with_prefix(std::string_view code, const std::string& prefix);

/// A string literal in printable ASCII, which no text can break out of, even within a comment.
std::string c_string(std::string_view text);

/// The shortest C literal that reads back as the same float.
std::string c_literal(float value);

/// A C expression for a pointer to floats or bytes.
struct CArray {
  std::string name;
  bool bytes = false;

  [[nodiscard]] CArray from(int start) const {
    return {start == 0 ? name : fmt::format("{} + {}", name, start), bytes};
  }
};

class CSource {
 public:
  /// Each of these defines a constant array, and gives its name.
  std::string constant(const Tensor& tensor);
  std::string constant(const std::string& name, std::span<const int> values);
  std::string constant(const std::string& name, std::span<const std::int8_t> values);

  /// Adds a function or a type, unless it is there already.
  void define(std::string_view code, Blanks blanks = {});

  /// These declare an array in the state struct, or grow it to `size`, and return its name.
  std::string floats(const std::string& name, std::size_t size);
  std::string bytes(const std::string& name, std::size_t size);

  /// Adds a line to the function that runs the network.
  template <class... Args>
  void statement(fmt::format_string<Args...> code, Args&&... args) {
    statements += fmt::format("  {}\n", fmt::format(code, std::forward<Args>(args)...));
  }

  [[nodiscard]] std::string state_members() const;
  [[nodiscard]] std::size_t state_bytes() const;

  std::string constants;
  std::size_t constant_bytes = 0;
  std::string definitions;
  std::string statements;

 private:
  struct Member {
    std::string name;
    std::size_t size;
  };

  static std::string reserve(std::vector<Member>& members, const std::string& name,
                             std::size_t size);

  std::vector<Member> floats_;
  std::vector<Member> bytes_;
};

}  // namespace qflint
