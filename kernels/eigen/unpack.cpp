#include "kernels/math/unpack.h"

#include <algorithm>
#include <cstring>

#include "kernels/eigen/kernels.h"

namespace qflint::kernels::eigen {
namespace {

/// Shifts one row of pixels: one memcpy for those in range, and the edge pixel for the rest.
void shift_line(const Unpack& op, const std::byte* from, int across, std::byte* to) {
  const std::ptrdiff_t pixel = op.pixel_bytes;
  const int begin = std::clamp(-across, 0, op.width);
  const int end = std::clamp(op.width - across, 0, op.width);
  for (int x = 0; x < begin; ++x) {
    for (int i = 0; i < pixel; ++i) to[x * pixel + i] = from[i];
  }
  if (begin < end) {
    std::memcpy(to + begin * pixel, from + (begin + across) * pixel, (end - begin) * pixel);
  }
  for (int x = end; x < op.width; ++x) {
    for (int i = 0; i < pixel; ++i) to[x * pixel + i] = from[(op.width - 1) * pixel + i];
  }
}

}  // namespace

void run(const Unpack& op) {
  for (std::ptrdiff_t row = 0; row < op.rows; ++row) {
    const Shift shift = shift_of(op, static_cast<int>(row));
    std::byte* line = op.output + row * op.output_stride;
    for (int frame = 0; frame < op.stack; ++frame) {
      const std::byte* plane = op.frames + row * op.row_stride + frame * op.frame_stride;
      for (int i = 0; i < op.planes; ++i, plane += op.height * op.line_bytes()) {
        for (int y = 0; y < op.height; ++y, line += op.line_bytes()) {
          const int source = inside(y + shift.down, op.height);
          shift_line(op, plane + source * op.line_bytes(), shift.across, line);
        }
      }
    }
  }
}

}  // namespace qflint::kernels::eigen
