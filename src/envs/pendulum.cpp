#include "envs/pendulum.h"

#include <algorithm>
#include <cmath>

#include "envs/canvas.h"

namespace qflint::envs {

constexpr int pendulum_frame_side = 64;

Pendulum::Pendulum(const kernels::tasks::Pendulum& task, bool pixels) : BuiltinTask(task) {
  if (pixels) frame_ = backdrop_ = backdrop(pendulum_frame_side, pendulum_frame_side);
}

ObservationSpace Pendulum::observation_space() const {
  if (frame_.pixels.empty()) return DynamicsEnv::observation_space();
  return {{frame_.height, frame_.width, 3}, ElementType::uint8};
}

Observation Pendulum::observe() {
  if (frame_.pixels.empty()) return shown();
  std::ranges::copy(backdrop_.pixels, frame_.pixels.begin());
  draw(frame_);
  return frame_.pixels;
}

std::optional<Picture> Pendulum::render() const {
  Picture picture = backdrop(320, 320);
  draw(picture);
  return picture;
}

void Pendulum::draw(Picture& picture) const {
  const double unit = picture.width / 320.0;
  const Point pivot{160 * unit, 160 * unit};
  const double length = 118 * unit;
  Canvas canvas(picture);

  const auto tip = [&](double angle) {
    return Point{pivot.x - length * std::sin(angle), pivot.y - length * std::cos(angle)};
  };
  canvas.disc(pivot, length + 1.5 * unit, palette::ground);
  canvas.disc(pivot, length - 1.5 * unit, palette::night);
  canvas.disc(tip(0), 21 * unit, palette::leaf.faded(0.35));
  for (int i = 3; i > 0; --i) {
    canvas.disc(tip(state().angle - 0.02 * i * state().velocity), 14 * unit,
                palette::spark.faded(0.3 / i));
  }
  canvas.line(pivot, tip(state().angle), 6 * unit, palette::sky);
  canvas.disc(tip(state().angle), 14 * unit, palette::spark);
  canvas.disc(pivot, 9 * unit, palette::chalk);
  canvas.disc(pivot, 3 * unit, palette::night);
}

}  // namespace qflint::envs
