// The ranks that mpirun started. Only the `qflint` program and the Python package link this, so the
// libraries do not depend on MPI.
#pragma once

#include <memory>

#include "core/ranks.h"

namespace qflint::mpi {

/// Returns null for a process that was started alone. Otherwise the first call initialises MPI, or
/// refuses if this build has none.
std::shared_ptr<Ranks> join_world();

/// Null unless `join_world` has joined other ranks.
Ranks* joined_world();

/// Ends this process's part in the job. With an `exit_code` of 0 it waits for the other ranks to
/// finish, and otherwise it aborts them all.
void leave_world(int exit_code);

/// mpi.cpp implements this interface and `connect`. Without MPI, no_mpi.cpp's `connect` refuses.
class World : public Ranks {
 public:
  using Ranks::Ranks;
  virtual void leave(int exit_code) = 0;
};
std::shared_ptr<World> connect(int launched);

}  // namespace qflint::mpi
