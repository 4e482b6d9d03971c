#include <algorithm>
#include <bit>

#include "kernels/cuda/copy.h"
#include "kernels/cuda/kernels.h"
#include "kernels/cuda/reduce.h"
#include "kernels/math/store_steps.h"

namespace qflint::kernels::cuda {
namespace {

/// `team` neighbouring threads take a row: one for a few numbers, and a block for an image.
__global__ void write_steps_kernel(const __grid_constant__ StoreSteps op, int team) {
  for_each_element(op.steps.rows, team, [&](int row, int member) {
    write_step(op, row, member == 0, [&](void* to, const void* from, std::size_t bytes) {
      team_copy(to, from, bytes, member, team);
    });
  });
}

/// A thread takes one list of usable slots. This moves the rings' heads, so it runs after the
/// kernel that reads them.
__global__ void keep_books_kernel(const __grid_constant__ StoreSteps op) {
  for_each_index(lists_of(op.steps), [&](std::size_t i) {
    keep_books(op, first_list(op.steps) + static_cast<int>(i), [](int /*row*/) {});
  });
}

/// Calls visit(i, the sum of size(j) over j < i) for each i below `count`, in one block. Returns
/// the total.
template <class Size, class Visit>
__device__ int with_starts(int count, Size size, Visit visit) {
  int total = 0;
  for (int first = 0; first < count; first += thread_count()) {
    const int i = first + thread_index();
    const Scan scan = block_scan(i < count ? size(i) : 0);
    if (i < count) visit(i, total + scan.before);
    total += scan.total;
  }
  return total;
}

__global__ void count_slots_kernel(CountSlots op) {
  with_starts(
      op.count, [&](int list) { return op.lists[list].size; },
      [&](int list, int start) { op.lists[list].start = start; });
}

__global__ void take_changes_kernel(const __grid_constant__ TakeChanges op) {
  const int total = with_starts(
      op.books.list_count(), [&](int list) { return op.books.lists[list].changes; },
      [&](int list, int start) { take_list_changes(op, list, start); });
  if (thread_index() == 0) *op.count = total;
}

}  // namespace

void run(Queue& queue, const StoreSteps& op) {
  const int team = std::min<int>(std::bit_ceil(op.frame_bytes / sizeof(uint4)), block_size);
  queue.launch(write_steps_kernel, queue.grid_for(static_cast<std::size_t>(op.steps.rows) * team),
               op, team);
  // Each thread waits for memory at every row, so blocks of one warp are used, to spread the
  // threads over the most multiprocessors.
  queue.launch(keep_books_kernel,
               {.blocks = divide_up(lists_of(op.steps), warp_size), .threads = warp_size}, op);
}

void run(Queue& queue, const CountSlots& op) {
  queue.launch(count_slots_kernel, {.threads = block_size_for(op.count)}, op);
}

void run(Queue& queue, const TakeChanges& op) {
  queue.launch(take_changes_kernel, {.threads = block_size_for(op.books.list_count())}, op);
}

}  // namespace qflint::kernels::cuda
