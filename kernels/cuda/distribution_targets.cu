// A block of one warp takes a row. Several atoms can be projected onto the same one, so each target
// atom gathers its share of every atom's mass, and no two lanes write to one place.
#include "kernels/cuda/kernels.h"
#include "kernels/cuda/softmax.h"
#include "kernels/math/distribution_targets.h"

namespace qflint::kernels::cuda {
namespace {

struct NextAtoms {
  float mixture[max_atoms];
  float places[max_atoms];
};

__global__ void distribution_targets_kernel(const __grid_constant__ DistributionTargets op) {
  const int count = op.atoms.count;
  const std::ptrdiff_t row = block_index();
  const Backup backup(op, block_index());
  float* mixture = shared<NextAtoms>().mixture;
  float* places = shared<NextAtoms>().places;
  float* targets = op.targets + row * count;
  const auto each_atom = [&](auto visit) {
    for (int i = lane_index(); i < count; i += warp_size) visit(i);
  };

  each_atom([&](int i) { mixture[i] = backup.ends() && i == 0 ? 1 : 0; });
  if (!op.atoms.categorical) {
    backup.for_each_action([&](float weight, const float* next) {
      each_atom([&](int i) { mixture[i] += weight * next[i]; });
    });
    return each_atom([&](int i) { targets[i] = backup.of(mixture[i]); });
  }
  backup.for_each_action([&](float weight, const float* next) {
    const WarpSoftmax softmax(next, count);
    each_atom([&](int i) { mixture[i] += weight * softmax.p(i); });
  });

  float below = 0;
  float above = 0;
  each_atom([&](int j) {
    const Backup::Move move = backup.move(j);
    places[j] = move.place;
    below += mixture[j] * move.below;
    above += mixture[j] * move.above;
  });
  __syncthreads();
  each_atom([&](int i) {
    float mass = 0;
    for (int j = 0; j < count; ++j) {
      mass += mixture[j] * fmaxf(1 - fabsf(places[j] - static_cast<float>(i)), 0);
    }
    targets[i] = mass;
  });
  below = warp_reduce(below, Sum());
  above = warp_reduce(above, Sum());
  if (lane_index() < 2) op.cut[2 * row + lane_index()] = lane_index() == 0 ? below : above;
}

}  // namespace

void run(Queue& queue, const DistributionTargets& op) {
  queue.launch(distribution_targets_kernel, {.blocks = op.rows, .threads = warp_size}, op);
}

}  // namespace qflint::kernels::cuda
