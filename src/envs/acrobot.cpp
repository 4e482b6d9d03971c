#include "envs/acrobot.h"

#include <cmath>

#include "envs/canvas.h"

namespace qflint::envs {

std::optional<Picture> Acrobot::render() const {
  constexpr int size = 320;
  constexpr double link = 70;  // In pixels.
  Picture picture = backdrop(size, size);
  Canvas canvas(picture);

  const auto end_of_link = [](Point from, double angle) {
    return Point{from.x + link * std::sin(angle), from.y + link * std::cos(angle)};
  };
  const Point shoulder{size / 2.0, size / 2.0};
  const Point elbow = end_of_link(shoulder, state().angle1);
  const Point tip = end_of_link(elbow, state().angle1 + state().angle2);

  for (int dash = 8; dash < size; dash += 16) {
    canvas.box({1.0 * dash, shoulder.y - link}, {5, 1}, 1, palette::leaf);
  }
  canvas.disc(shoulder, 15, palette::ground);
  canvas.line(shoulder, elbow, 7, palette::sky);
  canvas.line(elbow, tip, 7, palette::spark);
  canvas.disc(shoulder, 3, palette::night);
  canvas.disc(elbow, 3, palette::night);
  return picture;
}

}  // namespace qflint::envs
