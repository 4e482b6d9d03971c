#pragma once

#include <stdexcept>

#include "qflint/api.h"

namespace qflint {

/// The base class of everything that qflint throws. The message names the cause.
class QFLINT_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A setting, argument or file that cannot be used. The call that throws it has changed nothing.
class QFLINT_API InputError : public Error {
 public:
  using Error::Error;
};

}  // namespace qflint
