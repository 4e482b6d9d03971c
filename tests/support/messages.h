#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "qflint/error.hpp"
#include "qflint/warning.hpp"

namespace qflint::test {

inline testing::AssertionResult mentions(std::string_view text, std::string_view part) {
  if (text.find(part) != std::string_view::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "'" << part << "' is not in: " << text;
}

inline std::string listed(const std::vector<Warning>& warnings) {
  std::string text;
  for (const Warning& warning : warnings) text += warning.kind + ": " + warning.message + '\n';
  return text;
}

/// The message of the InputError that `call` throws, or nothing if it returns.
inline std::string refusal(const std::function<void()>& call) {
  try {
    call();
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

}  // namespace qflint::test

#define EXPECT_REFUSED(statement, cause) \
  EXPECT_TRUE(::qflint::test::mentions(::qflint::test::refusal([&] { statement; }), cause))
