#include "envs/mountaincar.h"

#include <cmath>

#include "envs/canvas.h"

namespace qflint::envs {

std::optional<Picture> MountainCar::render() const {
  constexpr double scale = 228;       // Pixels per unit of position.
  constexpr double leftmost = -1.36;  // The position at the picture's edge.
  constexpr double amplitude = 88;
  Picture picture = backdrop(280, 480);
  Canvas canvas(picture);

  // The hill's height is sin(3 * position).
  const auto on_hill = [](double position) {
    return Point{scale * (position - leftmost), 160 - amplitude * std::sin(3 * position)};
  };
  const auto hill = [&](double x) { return on_hill(leftmost + x / scale).y; };

  const Point goal = on_hill(kernels::tasks::MountainCar::goal_position);
  canvas.line(goal, {goal.x, goal.y - 48}, 1.5, palette::chalk);
  canvas.box({goal.x + 13, goal.y - 40}, {11, 8}, 2, palette::leaf);
  canvas.below(hill, palette::steel);
  canvas.below([&](double x) { return hill(x) + 3; }, palette::ground);

  const Point car = on_hill(state().position);
  const double tilt = std::atan(hill(car.x + 0.5) - hill(car.x - 0.5));
  const auto on_car = [&](double ahead, double up) {
    return Point{car.x + ahead * std::cos(tilt) + up * std::sin(tilt),
                 car.y + ahead * std::sin(tilt) - up * std::cos(tilt)};
  };
  canvas.line(on_car(-6, 20), on_car(3, 20), 7, palette::sky);
  canvas.line(on_car(-15, 13), on_car(15, 13), 6.5, palette::spark);
  for (const double axle : {-11, 11}) {
    canvas.disc(on_car(axle, 6), 6, palette::chalk);
    canvas.disc(on_car(axle, 6), 2, palette::night);
  }
  return picture;
}

}  // namespace qflint::envs
