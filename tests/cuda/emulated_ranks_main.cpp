// The qflint command with two emulated GPUs, and the stand-in for NCCL. It is for mpirun to start.
#include "cli/program.h"
#include "mpi/world.h"
#include "simt/simt.h"

int main(int argc, char** argv) {
  return qflint::cli::exit_code_of([&] {
    const simt::Configured machine({.gpus = 2, .ranks = qflint::mpi::join_world().get()});
    return qflint::cli::run_command(argc, argv);
  });
}
