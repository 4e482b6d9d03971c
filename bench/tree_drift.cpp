// Shows that a sum tree's total still matches its leaves after many priority updates.
//
//   qflint_tree_drift [UPDATES]     the default is 1e8; the exit code is 1 if it has drifted
#include <fmt/core.h>

#include <cfloat>
#include <cmath>
#include <cstdlib>
#include <numeric>
#include <random>

#include "kernels/buffer.h"
#include "kernels/devices.h"
#include "kernels/math/sum_tree.h"

int main(int argc, char** argv) {
  using namespace qflint::kernels;
  constexpr int size = 1'000'000;
  constexpr int rows = 64;
  const double updates = argc > 1 ? std::strtod(argv[1], nullptr) : 1e8;
  if (!(updates >= 1 && updates <= 1e15)) {
    std::fputs("usage: qflint_tree_drift [UPDATES]\n", stderr);
    return 2;
  }

  const std::unique_ptr<Device> device = open_cpu_device(1);
  PriorityTree tree = lay_out_tree(PriorityTree::Parent::sum, size);
  const Buffer<float> nodes(*device, tree.starts[tree.levels]);
  Buffer<TreeState> state(*device, 1);
  Buffer<SlotInfo> info(*device, size);
  Buffer<std::uint32_t> tickets(*device, rows);
  state.set({.largest = 1, .rejected = 0});
  info.upload(std::vector<SlotInfo>(size, {.ticket = 1, .age = 0, .ahead = 1}));
  tickets.upload(std::vector(rows, 1U));
  tree.nodes = nodes.data();
  tree.state = state.data();

  // The cpu device reads the host's memory, and is done when `run` returns.
  std::vector<std::int32_t> slots(rows);
  std::vector<float> td_errors(rows);
  std::mt19937_64 random(0);
  std::int64_t done = 0;
  for (; static_cast<double>(done) < updates; done += rows) {
    // Errors shrink a millionfold, as in learning, so a rounding kept from early on would show.
    const double scale = std::pow(1e-6, static_cast<double>(done) / updates);
    for (int row = 0; row < rows; ++row) {
      const std::uint64_t bits = random();
      slots[row] = static_cast<int>((bits >> 8) % size);
      td_errors[row] = static_cast<float>(scale * static_cast<double>(bits % 256));
    }
    device->run(UpdatePriorities{tree, info.data(), slots.data(), tickets.data(), td_errors.data(),
                                 rows, 1});
  }

  const std::vector<float> all = nodes.to_vector();
  const double leaves = std::accumulate(all.begin(), all.begin() + size, 0.0);
  const double total = all[tree.starts[tree.levels - 1]];
  const double error = std::abs(total - leaves) / leaves;
  // What summing afresh allows: 15 additions a level, each off by half an epsilon at most.
  const double bound = (tree.levels - 1) * (tree_fanout - 1) * double{FLT_EPSILON} / 2;
  fmt::print("{} updates of {} leaves: total {:.9g}, sum of leaves {:.9g}\n", done, size, total,
             leaves);
  fmt::print("relative error {:.2g}, where rounding allows {:.2g}\n", error, bound);
  return error <= bound ? 0 : 1;
}
