// What an exported C file does to an observation before its layers see it. A file holds only the
// routines that its policy calls. Sizes are longs, because an int may have only 16 bits.
#pragma once

#include <string_view>

namespace qflint::c_routines {

inline constexpr std::string_view all_finite = R"(
// It reads the exponent's bits, because -ffast-math would remove a test with isfinite.
static int $_all_finite(const float* x, long size) {
  for (long i = 0; i < size; ++i) {
    uint32_t bits;
    memcpy(&bits, &x[i], sizeof bits);
    if ((bits & 0x7f800000u) == 0x7f800000u) return 0;
  }
  return 1;
}
)";

inline constexpr std::string_view plain_pixel = R"(
static uint8_t $_pixel<part>(const uint8_t* image, long i) { return image[i]; }
)";

inline constexpr std::string_view grey_pixel = R"(
// 0.299 red + 0.587 green + 0.114 blue, rounded.
static uint8_t $_pixel<part>(const uint8_t* image, long i) {
  const uint8_t* colour = image + <red_at>;
  const long red = colour[0], green = colour[<step>], blue = colour[2L * <step>];
  return (uint8_t)((<red> * red + <green> * green + <blue> * blue + <half>) >> <bits>);
}
)";

inline constexpr std::string_view copy_frame = R"(
static void $_make_frame<part>(const uint8_t* image, uint8_t* frame) {
  for (long i = 0; i < <size>; ++i) frame[i] = $_pixel<part>(image, i);
}
)";

inline constexpr std::string_view resize_frame = R"(
// Each value of the frame is the mean of the area of the image that it covers, rounded.
static void $_make_frame<part>(const uint8_t* image, uint8_t* frame) {
  const long planes = <planes>, channels = <channels>, height = <height>, width = <width>;
  const long image_height = <image_height>, image_width = <image_width>;
  const long area_height = <area_height>, area_width = <area_width>;
  for (long i = 0; i < planes * height * width * channels; ++i) {
    const long channel = i % channels, x = i / channels % width;
    const long y = i / channels / width % height, plane = i / channels / width / height;
    float mean = 0.5f;
    for (long across = 0; across < area_width; ++across) {
      float column = 0;
      for (long down = 0; down < area_height; ++down) {
        const long row = plane * image_height + $_first_rows<part>[y] + down;
        const long at = (row * image_width + $_first_columns<part>[x] + across) * channels + channel;
        column += $_row_weights<part>[y * area_height + down] * (float)$_pixel<part>(image, at);
      }
      mean += $_column_weights<part>[x * area_width + across] * column;
    }
    frame[i] = (uint8_t)(mean < 255 ? mean : 255);
  }
}
)";

inline constexpr std::string_view normalise = R"(
// The statistics are the means, and then the inverse standard deviations.
static void $_normalise(const float* statistics, long size, const float* x, float* y) {
  for (long i = 0; i < size; ++i) {
    const float z = (x[i] - statistics[i]) * statistics[size + i];
    y[i] = z < -<limit> ? -<limit> : z > <limit> ? <limit> : z;
  }
}
)";

}  // namespace qflint::c_routines
