// Anti-aliased shapes. Positions are in pixels from the top left corner, and may lie outside.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "qflint/env.hpp"

namespace qflint::envs {

struct Point {
  double x = 0;
  double y = 0;
};

struct Colour {
  std::uint8_t red = 0;
  std::uint8_t green = 0;
  std::uint8_t blue = 0;
  double opacity = 1;

  [[nodiscard]] constexpr Colour faded(double factor) const {
    return {red, green, blue, opacity * factor};
  }
};

namespace palette {
inline constexpr Colour night{22, 27, 38};
inline constexpr Colour ground{38, 46, 62};
inline constexpr Colour steel{96, 110, 135};
inline constexpr Colour chalk{232, 236, 242};
inline constexpr Colour sky{110, 200, 255};
inline constexpr Colour spark{255, 200, 90};
inline constexpr Colour leaf{104, 211, 145};
inline constexpr Colour ember{245, 110, 100};
}  // namespace palette

/// Draws into height x width x channels bytes that it does not own. One channel is grey.
class Canvas {
 public:
  Canvas(std::span<std::uint8_t> pixels, int height, int width, int channels)
      : pixels_(pixels), height_(height), width_(width), channels_(channels) {}
  explicit Canvas(Picture& picture) : Canvas(picture.pixels, picture.height, picture.width, 3) {}

  [[nodiscard]] int height() const { return height_; }
  [[nodiscard]] int width() const { return width_; }

  /// A rectangle that reaches `half` each way from its centre, with rounded corners.
  void box(Point centre, Point half, double corner, Colour colour);
  void disc(Point centre, double radius, Colour colour);

  /// A stroke with round ends.
  void line(Point from, Point to, double radius, Colour colour);

  /// Fills everything below the curve y(x).
  void below(const std::function<double(double)>& curve, Colour colour);

 private:
  template <class Distance>
  void fill(Point low, Point high, Colour colour, Distance distance);

  std::span<std::uint8_t> pixels_;
  int height_;
  int width_;
  int channels_;
};

/// An image filled with the background colour that all the environments share.
Picture backdrop(int height, int width);

}  // namespace qflint::envs
