// Error reporting without exceptions, for threads that can afford neither allocation nor unwinding.
#pragma once

#include <fmt/core.h>

#include <array>
#include <utility>

#include "qflint/space.hpp"
#include "qflint/transition.hpp"

namespace qflint {

class Status {
 public:
  enum class Code { argument, observation, mask, overflow };

  /// Stores the message, and returns false for the caller to return in turn.
  template <class... Args>
  bool fail(Code code, fmt::format_string<Args...> message, Args&&... args) {
    code_ = code;
    *fmt::format_to_n(text_.data(), text_.size() - 1, message, std::forward<Args>(args)...).out = 0;
    return false;
  }

  /// `code`, `message` and `raise` are valid only after `fail`.
  [[nodiscard]] Code code() const { return code_; }
  [[nodiscard]] const char* message() const { return text_.data(); }
  [[noreturn]] void raise() const;

 private:
  Code code_;
  std::array<char, 200> text_;
};

/// Non-throwing forms of the observation and mask checks in core/space.h.
bool accepts(const ObservationSpace& space, const Observation& observation, Status& status);
bool accepts_mask(const ActionSpace& space, const Observation& observation, Status& status,
                  bool last = false);

}  // namespace qflint
