#include "kernels/math/store_steps.h"

#include "kernels/eigen/copy.h"
#include "kernels/eigen/kernels.h"

namespace qflint::kernels::eigen {

void run(const StoreSteps& op) {
  const int first = first_list(op.steps);
  for (int list = first; list < first + lists_of(op.steps); ++list) {
    keep_books(op, list, [&](int row) { write_step(op, row, true, CopyBytes()); });
  }
}

void run(const CountSlots& op) {
  int start = 0;
  for (SlotList& list : std::span(op.lists, op.count)) {
    list.start = start;
    start += list.size;
  }
}

void run(const TakeChanges& op) {
  *op.count = 0;
  for (int list = 0; list < op.books.list_count(); ++list) {
    const int start = *op.count;
    *op.count += op.books.lists[list].changes;
    take_list_changes(op, list, start);
  }
}

}  // namespace qflint::kernels::eigen
