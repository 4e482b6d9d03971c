// The stub that replaces mpi.cpp in a build without MPI.
#include "core/require.h"
#include "mpi/world.h"

namespace qflint::mpi {

std::shared_ptr<World> connect(int launched) {
  refuse(
      "this is one of {} processes of an MPI job, but this qflint was built without MPI, so they "
      "cannot share a run. Build it with QFLINT_MPI=1, or give each a run of its own with --alone",
      launched);
}

}  // namespace qflint::mpi
