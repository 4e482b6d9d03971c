#include <algorithm>

#include "kernels/cases/table.h"

namespace qflint::kernels::cases {
namespace {

struct UnpackCase {
  int rows, stack, planes, height, width, pixel_bytes, max_shift;
};

/// The part lies among others in its frames, and its output among other columns.
void check_unpack(Trial& trial, const UnpackCase& c) {
  constexpr int before = 4;
  constexpr int first_draw = 7;
  const int bytes = c.planes * c.height * c.width * c.pixel_bytes;
  const int frame_stride = before + bytes + 8;
  const int row_stride = (c.stack + 1) * frame_stride;
  const int output_stride = c.stack * bytes + 12;
  const std::vector<std::uint8_t> frames = trial.bytes(c.rows * row_stride);
  std::vector<std::uint8_t> expected = trial.bytes(c.rows * output_stride);
  const auto output = trial.state("output", expected);
  trial.run(Unpack{c.rows, c.stack, c.planes, c.height, c.width, c.pixel_bytes,
                   reinterpret_cast<std::byte*>(trial.input("frames", frames).data()) + before,
                   frame_stride, row_stride, reinterpret_cast<std::byte*>(output.data()),
                   output_stride, c.max_shift, trial.draw(), first_draw});

  for (int row = 0; row < c.rows; ++row) {
    const RandomBits bits = trial.drawn_bits(Stream::shifts, first_draw + row);
    const int dy = drawn_index(bits, 2 * c.max_shift + 1) - c.max_shift;
    const int dx = drawn_index({bits.z, bits.w, 0, 0}, 2 * c.max_shift + 1) - c.max_shift;
    for (int i = 0; i < c.stack * bytes; ++i) {
      const int pixel = i % bytes / c.pixel_bytes;
      const int plane = pixel / c.width / c.height;
      const int y = std::clamp(pixel / c.width % c.height + dy, 0, c.height - 1);
      const int x = std::clamp(pixel % c.width + dx, 0, c.width - 1);
      const int source = ((plane * c.height + y) * c.width + x) * c.pixel_bytes + i % c.pixel_bytes;
      expected[row * output_stride + i] =
          frames[row * row_stride + i / bytes * frame_stride + before + source];
    }
  }
  expect_equal(output, expected);
}

}  // namespace

void add_unpack(Table& table) {
  for (const UnpackCase& c : {UnpackCase{2, 1, 1, 1, 1, 3, 0},
                              {17, 3, 1, 1, 1, 20, 0},
                              {3, 2, 1, 1, 1, 1100, 0},
                              {33, 4, 1, 9, 11, 1, 4},
                              {9, 1, 3, 5, 7, 4, 1},
                              {40, 2, 2, 3, 2, 3, 4},
                              {2, 2, 1, 84, 84, 3, 4}}) {
    table.add(Unpack::name,
              fmt::format("{} rows of {} x {}x{}x{}x{}, shifted by {}", c.rows, c.stack, c.planes,
                          c.height, c.width, c.pixel_bytes, c.max_shift),
              [=](Trial& trial) { check_unpack(trial, c); });
  }
}

}  // namespace qflint::kernels::cases
