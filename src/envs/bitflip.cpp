#include "envs/bitflip.h"

#include <algorithm>
#include <cmath>

#include "envs/canvas.h"

namespace qflint::envs {

/// A tile for each bit, with its lamp above the goal's. A tile turns green when they agree.
std::optional<Picture> BitFlip::render() const {
  const int columns = std::min(size_, static_cast<int>(std::ceil(std::sqrt(12.0 * size_))));
  const int rows = (size_ + columns - 1) / columns;
  const int cell = std::clamp(640 / columns, 8, 40);
  Picture picture = backdrop((2 * rows + 1) * cell, (columns + 1) * cell);
  Canvas canvas(picture);

  const auto lamp = [&](Point centre, float bit, Colour lit) {
    canvas.disc(centre, 0.27 * cell, bit > 0 ? lit : palette::night);
  };
  const float* bits = &state();
  for (int i = 0; i < size_; ++i) {
    const int row = i / columns;
    const Point centre{(i % columns + 1.0) * cell, (2 * row + 1.5) * cell};
    const float bit = bits[i];
    const float goal = bits[size_ + i];
    canvas.box(centre, {0.43 * cell, 0.9 * cell}, 0.25 * cell,
               (bit == goal ? palette::leaf : palette::ember).faded(0.5));
    lamp({centre.x, centre.y - 0.42 * cell}, bit, palette::spark);
    lamp({centre.x, centre.y + 0.42 * cell}, goal, palette::chalk);
  }
  return picture;
}

}  // namespace qflint::envs
