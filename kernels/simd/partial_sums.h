// A gradient is a sum over the rows of a batch. A large batch is cut into parts, each with a sum of
// its own, and those are added in order. The cuts follow from the rows alone, so any number of
// threads gives the same bits.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>

#include "kernels/simd/kernels.h"

namespace qflint::kernels::simd {

class PartialSums {
 public:
  /// Each part has `size` sums. If that is many, the batch is not cut, since adding up the parts
  /// would cost more than it saves.
  PartialSums(std::ptrdiff_t rows, std::size_t size)
      : rows_(rows),
        parts_(size <= 1 << 15 ? std::clamp<int>(rows / 512, 1, 16) : 1),
        pitch_(round_up(size, 16)) {}

  [[nodiscard]] bool is_cut() const { return parts_ > 1; }
  [[nodiscard]] std::size_t bytes() const { return is_cut() ? parts_ * pitch_ * sizeof(float) : 0; }

  /// Calls work(first row, rows, its sums, thread) for each part. The sums are at `scratch`, and
  /// the totals are left at its start.
  template <class Work>
  void run(const Cores& cores, double multiply_adds, float* scratch, const Work& work) const {
    const int tasks = std::min(parts_, cores.tasks_for(multiply_adds));
    cores.pool.run(tasks, [&](int task, int thread) {
      for (int part = parts_ * task / tasks; part < parts_ * (task + 1) / tasks; ++part) {
        const std::ptrdiff_t first = rows_ * part / parts_;
        work(first, rows_ * (part + 1) / parts_ - first, scratch + part * pitch_, thread);
      }
    });
    for (int part = 1; part < parts_; ++part)
      std::transform(scratch, scratch + pitch_, scratch + part * pitch_, scratch, std::plus());
  }

 private:
  std::ptrdiff_t rows_;
  int parts_;
  std::size_t pitch_;
};

}  // namespace qflint::kernels::simd
