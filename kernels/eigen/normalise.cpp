#include "kernels/math/normalise.h"

#include "kernels/eigen/kernels.h"

namespace qflint::kernels::eigen {

void run(const Normalise& op) {
  for (std::ptrdiff_t row = 0; row < op.rows; ++row) {
    for (int column = 0; column < op.columns; ++column) {
      const std::ptrdiff_t i = row * op.columns + column;
      op.output[i] = normalise(op.normalisation, column, op.input[i]);
    }
  }
}

void run(const UpdateMoments& op) {
  for (int column = 0; column < op.columns; ++column) {
    const auto sum_of = [&](const auto& term) {
      double sum = 0;
      for (std::ptrdiff_t row = 0; row < op.rows; ++row) {
        if (op.takes(row)) sum += term(op.values[row * op.columns + column]);
      }
      return sum;
    };
    const double count = sum_of([](double /*x*/) { return 1; });
    const double mean = sum_of([](double x) { return x; }) / count;
    take_batch(op, column,
               {count, mean, sum_of([&](double x) { return (x - mean) * (x - mean); })});
  }
}

void run(const MergeMoments& op) {
  for (int column = 0; column < op.columns; ++column) merge_column(op, column);
}

}  // namespace qflint::kernels::eigen
