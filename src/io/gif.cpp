#include "io/gif.h"

#include <gif_lib.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <new>
#include <utility>

#include "core/require.h"

namespace qflint {
namespace {

constexpr int max_side = 65'535;
constexpr int palette_bits = 8;
constexpr int palette_size = 1 << palette_bits;

using Rgb = std::uint32_t;  ///< 0xRRGGBB.

Rgb colour_at(const Picture& picture, int y, int x) {
  const std::uint8_t* pixel =
      &picture.pixels[3 * (static_cast<std::size_t>(y) * picture.width + x)];
  return pixel[0] << 16 | pixel[1] << 8 | pixel[2];
}

int squared_distance(Rgb a, Rgb b) {
  int sum = 0;
  for (const int shift : {0, 8, 16}) {
    const int difference = static_cast<int>(a >> shift & 255) - static_cast<int>(b >> shift & 255);
    sum += difference * difference;
  }
  return sum;
}

struct Region {
  int top, left, bottom, right;  ///< All inclusive.
};

/// The bounding box of the pixels that differ from `previous`. It has at least one pixel, since a
/// frame cannot be empty.
Region changed_region(const Picture& previous, const Picture& picture) {
  if (previous.pixels.empty()) return {0, 0, picture.height - 1, picture.width - 1};
  Region region{picture.height, picture.width, 0, 0};
  for (int y = 0; y < picture.height; ++y) {
    for (int x = 0; x < picture.width; ++x) {
      if (colour_at(previous, y, x) == colour_at(picture, y, x)) continue;
      region = {std::min(region.top, y), std::min(region.left, x), y, std::max(region.right, x)};
    }
  }
  return region.top < picture.height ? region : Region{};
}

struct IndexedPixels {
  std::array<GifColorType, palette_size> palette{};
  std::vector<GifPixelType> indices;
};

/// Fills the palette greedily, each time with the colour whose pixels have the largest squared
/// error. So flat areas are exact and do not flicker, as they do with giflib's 5-bit quantiser.
IndexedPixels quantise(const std::vector<Rgb>& pixels) {
  struct Shade {
    Rgb colour = 0;
    std::int64_t count = 0;
    int error = 3 * 256 * 256;  ///< Squared distance to the nearest palette entry so far.
    GifPixelType entry = 0;
  };
  std::vector<Rgb> sorted = pixels;
  std::ranges::sort(sorted);
  std::vector<Shade> shades;
  for (const Rgb colour : sorted) {
    if (shades.empty() || shades.back().colour != colour) shades.push_back({.colour = colour});
    ++shades.back().count;
  }

  IndexedPixels result;
  for (int entry = 0; entry < palette_size; ++entry) {
    const Rgb worst = std::ranges::max(shades, {}, [](const Shade& shade) {
                        return shade.count * shade.error;
                      }).colour;
    result.palette[entry] = {static_cast<GifByteType>(worst >> 16),
                             static_cast<GifByteType>(worst >> 8), static_cast<GifByteType>(worst)};
    for (Shade& shade : shades) {
      const int error = squared_distance(shade.colour, worst);
      if (error >= shade.error) continue;
      shade.error = error;
      shade.entry = static_cast<GifPixelType>(entry);
    }
  }
  result.indices.reserve(pixels.size());
  for (const Rgb colour : pixels) {
    result.indices.push_back(std::ranges::lower_bound(shades, colour, {}, &Shade::colour)->entry);
  }
  return result;
}

/// giflib's output callback. An exception must not cross C, so a failure is a short write.
int append(GifFileType* file, const GifByteType* data, int size) {
  auto& bytes = *static_cast<std::vector<std::uint8_t>*>(file->UserData);
  try {
    bytes.insert(bytes.end(), data, data + size);
  } catch (const std::bad_alloc&) {
    return 0;
  }
  return size;
}

int hundredths_per_frame(double frames_per_second) {
  require(frames_per_second >= 0.01 && frames_per_second <= 50,
          "a GIF has 0.01 to 50 frames a second, not {}", frames_per_second);
  return static_cast<int>(std::lround(100 / frames_per_second));
}

}  // namespace

void GifWriter::Close::operator()(GifFileType* file) const { EGifCloseFile(file, nullptr); }

GifWriter::GifWriter(double frames_per_second) : delay_(hundredths_per_frame(frames_per_second)) {}

void GifWriter::check(int status) const {
  if (status != GIF_OK) fail("cannot encode a GIF: giflib's error {}", file_->Error);
}

void GifWriter::open(int height, int width) {
  file_.reset(EGifOpen(&bytes_, append, nullptr));
  if (!file_) throw std::bad_alloc();
  EGifSetGifVersion(file_.get(), /*gif89=*/true);
  check(EGifPutScreenDesc(file_.get(), width, height, palette_bits, 0, nullptr));

  // Netscape's extension: its block 1 is a 16-bit count of loops, and 0 means for ever.
  constexpr std::array<GifByteType, 3> loop_for_ever = {1, 0, 0};
  check(EGifPutExtensionLeader(file_.get(), APPLICATION_EXT_FUNC_CODE));
  check(EGifPutExtensionBlock(file_.get(), 11, "NETSCAPE2.0"));
  check(EGifPutExtensionBlock(file_.get(), loop_for_ever.size(), loop_for_ever.data()));
  check(EGifPutExtensionTrailer(file_.get()));
}

void GifWriter::add(const Picture& picture) {
  const int height = picture.height;
  const int width = picture.width;
  require(std::min(height, width) > 0 && std::max(height, width) <= max_side,
          "a GIF's sides are 1 to {} pixels, not {}x{}", max_side, height, width);
  require(picture.pixels.size() == std::size_t{3} * height * width,
          "a picture of {}x{}x3 cannot have {} bytes", height, width, picture.pixels.size());
  require(!file_ || (height == previous_.height && width == previous_.width),
          "a GIF of {}x{} cannot take a picture of {}x{}", previous_.height, previous_.width,
          height, width);
  if (!file_) open(height, width);

  const Region region = changed_region(previous_, picture);
  std::vector<Rgb> pixels;
  for (int y = region.top; y <= region.bottom; ++y) {
    for (int x = region.left; x <= region.right; ++x) pixels.push_back(colour_at(picture, y, x));
  }
  IndexedPixels indexed = quantise(pixels);

  const GraphicsControlBlock control{.DisposalMode = DISPOSE_DO_NOT,
                                     .UserInputFlag = false,
                                     .DelayTime = delay_,
                                     .TransparentColor = NO_TRANSPARENT_COLOR};
  std::array<GifByteType, 4> extension{};
  EGifGCBToExtension(&control, extension.data());
  check(EGifPutExtension(file_.get(), GRAPHICS_EXT_FUNC_CODE, extension.size(), extension.data()));

  const ColorMapObject palette{palette_size, palette_bits, false, indexed.palette.data()};
  const int columns = region.right - region.left + 1;
  check(EGifPutImageDesc(file_.get(), region.left, region.top, columns,
                         region.bottom - region.top + 1, /*GifInterlace=*/false, &palette));
  for (std::size_t row = 0; row < indexed.indices.size(); row += columns) {
    check(EGifPutLine(file_.get(), &indexed.indices[row], columns));
  }
  previous_ = picture;
}

std::vector<std::uint8_t> GifWriter::finish() {
  require(file_ != nullptr, "a GIF needs at least one picture");
  file_.reset();
  previous_ = {};
  return std::exchange(bytes_, {});
}

}  // namespace qflint
