#include "envs/canvas.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>

namespace qflint::envs {
namespace {

double length(double x, double y) { return std::sqrt(x * x + y * y); }

int clamp_to_pixel(double position, int extent) {
  return static_cast<int>(std::clamp(position, 0.0, static_cast<double>(extent)));
}

}  // namespace

/// A shape is given by its signed distance function, negative inside, and lies between `low` and
/// `high`. A pixel whose centre is at distance d has about 1/2 - d of its area covered.
template <class Distance>
void Canvas::fill(Point low, Point high, Colour colour, Distance distance) {
  const double luma = 0.299 * colour.red + 0.587 * colour.green + 0.114 * colour.blue;
  const std::array<double, 3> ink = {channels_ == 1 ? luma : colour.red, 1.0 * colour.green,
                                     1.0 * colour.blue};
  const int left = clamp_to_pixel(low.x, width_);
  const int right = clamp_to_pixel(high.x + 1, width_);
  const int bottom = clamp_to_pixel(high.y + 1, height_);
  for (int y = clamp_to_pixel(low.y, height_); y < bottom; ++y) {
    for (int x = left; x < right; ++x) {
      const double covered = std::clamp(0.5 - distance(Point{x + 0.5, y + 0.5}), 0.0, 1.0);
      const std::size_t first = (static_cast<std::size_t>(y) * width_ + x) * channels_;
      for (int channel = 0; channel < channels_; ++channel) {
        std::uint8_t& value = pixels_[first + channel];
        value = static_cast<std::uint8_t>(
            std::lrint(value + covered * colour.opacity * (ink[channel] - value)));
      }
    }
  }
}

void Canvas::box(Point centre, Point half, double corner, Colour colour) {
  fill({centre.x - half.x, centre.y - half.y}, {centre.x + half.x, centre.y + half.y}, colour,
       [&](Point at) {
         const double x = std::abs(at.x - centre.x) - half.x + corner;
         const double y = std::abs(at.y - centre.y) - half.y + corner;
         return (x > 0 && y > 0 ? length(x, y) : std::max(x, y)) - corner;
       });
}

void Canvas::disc(Point centre, double radius, Colour colour) {
  box(centre, {radius, radius}, radius, colour);
}

void Canvas::line(Point from, Point to, double radius, Colour colour) {
  const Point along{to.x - from.x, to.y - from.y};
  const double squared_length = std::max(along.x * along.x + along.y * along.y, 1e-12);
  fill({std::min(from.x, to.x) - radius, std::min(from.y, to.y) - radius},
       {std::max(from.x, to.x) + radius, std::max(from.y, to.y) + radius}, colour, [&](Point at) {
         const double x = at.x - from.x;
         const double y = at.y - from.y;
         const double nearest = std::clamp((x * along.x + y * along.y) / squared_length, 0.0, 1.0);
         return length(x - nearest * along.x, y - nearest * along.y) - radius;
       });
}

void Canvas::below(const std::function<double(double)>& curve, Colour colour) {
  for (int column = 0; column < width_; ++column) {
    const double x = column + 0.5;
    const double y = curve(x);
    const double slope = curve(x + 0.5) - curve(x - 0.5);
    const double secant = length(1, slope);
    fill({x, y - secant}, {x, 1.0 * height_}, colour,
         [&](Point at) { return (y - at.y) / secant; });
  }
}

Picture backdrop(int height, int width) {
  Picture picture{.height = height, .width = width};
  picture.pixels.resize(std::size_t{3} * height * width);
  Canvas(picture).below([](double) { return 0.0; }, palette::night);
  return picture;
}

}  // namespace qflint::envs
