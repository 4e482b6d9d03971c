#include "nn/preprocessor.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "support/messages.h"

namespace qflint::test {
namespace {

struct Case {
  int height, width, channels;
  bool grey;
  int new_height, new_width;
};

/// The mean over an output pixel's area. Each input pixel is cut into new_height x new_width equal
/// cells, so that the area is a whole number of them.
template <class Pixel>
double area_mean(const Case& test, int y, int x, const Pixel& pixel) {
  double sum = 0;
  for (int row = y * test.height; row < (y + 1) * test.height; ++row) {
    for (int column = x * test.width; column < (x + 1) * test.width; ++column) {
      sum += pixel(row / test.new_height, column / test.new_width);
    }
  }
  return sum / (test.height * test.width);
}

void compare(const Case& test, bool first) {
  std::vector<std::uint8_t> raw(test.height * test.width * test.channels);
  std::mt19937 random(0);
  for (std::uint8_t& value : raw) value = random() % 4 == 0 ? 255 : random() % 256;
  const auto at = [&](int y, int x, int channel) -> double {
    return raw[first ? (channel * test.height + y) * test.width + x
                     : (y * test.width + x) * test.channels + channel];
  };
  const ObservationSpace space = {first ? std::vector{test.channels, test.height, test.width}
                                        : std::vector{test.height, test.width, test.channels},
                                  ElementType::uint8, first ? Channels::first : Channels::last};
  const FrameSettings settings = {test.grey, {test.new_height, test.new_width}};
  const int channels = test.grey ? 1 : test.channels;
  const int pixels = test.new_height * test.new_width;
  std::vector<std::byte> frame(pixels * channels);
  ASSERT_EQ(frame_shape(space, settings).bytes(), frame.size());
  Preprocessor(space, settings).apply(raw, frame.data());

  // Each stage rounds to a byte, and the 14-bit weights of luminance are off by 3e-5 at most.
  const bool greys = channels != test.channels;
  const bool resizes = test.height != test.new_height || test.width != test.new_width;
  const double tolerance = (greys ? 0.5 + 2 * 255 * 3e-5 : 0) + (resizes ? 0.501 : 0);
  for (int i = 0; i < pixels * channels; ++i) {
    const int channel = first ? i / pixels : i % channels;
    const int pixel = first ? i % pixels : i / channels;
    const double expected =
        area_mean(test, pixel / test.new_width, pixel % test.new_width, [&](int y, int x) {
          return greys ? 0.299 * at(y, x, 0) + 0.587 * at(y, x, 1) + 0.114 * at(y, x, 2)
                       : at(y, x, channel);
        });
    ASSERT_NEAR(std::to_integer<int>(frame[i]), expected, tolerance) << "value " << i;
  }
}

TEST(Preprocessor, GreysAndResizesAsDoublePrecisionDoes) {
  const Case cases[] = {
      {17, 13, 3, true, 17, 13}, {17, 13, 3, false, 17, 13}, {12, 16, 1, true, 6, 4},
      {42, 32, 3, true, 17, 17}, {21, 16, 3, false, 8, 9},   {5, 7, 4, false, 13, 9},
      {9, 3, 2, false, 2, 11},   {33, 65, 3, true, 1, 1},    {1, 1, 3, false, 3, 2}};
  for (const Case& test : cases) {
    for (const bool first : {false, true}) {
      SCOPED_TRACE(testing::Message() << "case " << &test - cases << ", channels first " << first);
      compare(test, first);
    }
  }
}

TEST(Preprocessor, RefusesWhatIsNotAnImageOfBytes) {
  EXPECT_REFUSED(frame_shape({{8, 8, 3}}, {.grey = true}), "images of uint8");
  EXPECT_REFUSED(frame_shape({{64}, ElementType::uint8}, {.resize = {4}}), "images of uint8");
  EXPECT_REFUSED(frame_shape({{3, 8, 8}, ElementType::uint8}, {.grey = true}), "1 or 3 channels");
}

}  // namespace
}  // namespace qflint::test
