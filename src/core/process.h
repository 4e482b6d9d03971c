#pragma once

#include <unistd.h>

namespace qflint {

/// The process that an object was made in. A forked child has a copy of the object, but none of its
/// threads, so it must not wait for them or touch what they may have held.
class Process {
 public:
  [[nodiscard]] bool is_forked() const { return getpid() != id_; }

 private:
  pid_t id_ = getpid();
};

}  // namespace qflint
