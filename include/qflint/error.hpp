#pragma once

#include <stdexcept>

namespace qflint {

/// Everything that qflint throws. The message names the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A setting, argument or file that cannot be used. The call that throws it has changed nothing.
class InputError : public Error {
 public:
  using Error::Error;
};

}  // namespace qflint
