#include "envs/cartpole.h"

#include <cmath>

#include "envs/canvas.h"

namespace qflint::envs {

std::optional<Picture> CartPole::render() const {
  constexpr double half_length = kernels::tasks::CartPole::track_half_length;
  constexpr double scale = 84;  // Pixels per metre.
  constexpr double track = 196;
  constexpr double pole_length = 124;
  Picture picture = backdrop(240, 480);
  Canvas canvas(picture);
  const double middle = picture.width / 2.0;

  canvas.below([](double) { return track; }, palette::ground);
  canvas.line({0, track}, {2 * middle, track}, 1, palette::steel);
  for (const double end : {-half_length, half_length}) {
    canvas.box({middle + scale * end, track + 12}, {2, 6}, 2, palette::ember);
  }
  const Point hinge{middle + scale * state().position, track - 32};
  const Point tip{hinge.x + pole_length * std::sin(state().angle),
                  hinge.y - pole_length * std::cos(state().angle)};
  canvas.box({hinge.x, track - 22}, {32, 13}, 6, palette::sky);
  for (const double side : {-18, 18}) {
    canvas.disc({hinge.x + side, track - 9}, 8, palette::chalk);
    canvas.disc({hinge.x + side, track - 9}, 3, palette::night);
  }
  canvas.line(hinge, tip, 5, palette::spark);
  canvas.disc(hinge, 2.5, palette::night);
  return picture;
}

}  // namespace qflint::envs
