// Copies rows, and swaps two axes within each:
//
//   output[row][j][i][k] = input[row][i][j][k]        i < outer, j < inner, k < run
//
// With outer = 1 it is a plain copy, as into a concatenation. With pixels and channels for the two
// axes it converts an image from channels-last to channels-first, or back.
#pragma once

#include "kernels/ops/matrix.h"

namespace qflint::kernels {

struct Rearrange {
  static constexpr const char* name = "rearrange";

  Matrix input;
  Matrix output;
  int rows;
  int outer;
  int inner;
  int run = 1;

  [[nodiscard]] QFLINT_HOST_DEVICE int columns() const { return outer * inner * run; }

  /// The column of the input that a column of the output is from.
  [[nodiscard]] QFLINT_HOST_DEVICE int source(int column) const {
    const int place = column / run;
    return (place % outer * inner + place / outer) * run + column % run;
  }
};

}  // namespace qflint::kernels
