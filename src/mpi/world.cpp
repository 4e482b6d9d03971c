#include "mpi/world.h"

#include <cstdlib>
#include <mutex>

namespace qflint::mpi {
namespace {

std::mutex world_mutex;
std::shared_ptr<World> world;

/// Open MPI and MPICH each set a variable to the number of processes. Slurm's is used only if it
/// has set up PMIx, since `srun` also starts independent programs.
int launched_processes() {
  const bool has_pmix = std::getenv("PMIX_RANK") != nullptr;
  for (const char* name :
       {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", has_pmix ? "SLURM_STEP_NUM_TASKS" : ""}) {
    if (const char* count = std::getenv(name)) return std::atoi(count);
  }
  return 1;
}

}  // namespace

std::shared_ptr<Ranks> join_world() {
  const std::scoped_lock lock(world_mutex);
  if (!world && launched_processes() > 1) world = connect(launched_processes());
  return world;
}

Ranks* joined_world() { return world.get(); }

void leave_world(int exit_code) {
  if (world) world->leave(exit_code);
}

}  // namespace qflint::mpi
