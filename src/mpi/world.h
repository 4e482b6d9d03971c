// The ranks that mpirun started. Only the command and the Python package have this, so no library
// depends on MPI.
#pragma once

#include <memory>

#include "core/ranks.h"

namespace qflint::mpi {

/// Null for a process that was started by itself. Otherwise the first call starts MPI, or refuses
/// if this build has none.
std::shared_ptr<Ranks> join_world();

/// Null unless that has been joined.
Ranks* joined_world();

/// Ends this process's part. With an `exit_code` of 0 it waits for the others to end theirs, and
/// otherwise it ends them all now.
void leave_world(int exit_code);

/// What a build with MPI has, and one without stands in for.
class World : public Ranks {
 public:
  using Ranks::Ranks;
  virtual void leave(int exit_code) = 0;
};
std::shared_ptr<World> connect(int launched);

}  // namespace qflint::mpi
