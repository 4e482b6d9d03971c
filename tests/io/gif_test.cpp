#include "io/gif.h"

#include <gif_lib.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <span>
#include <string>

#include "qflint/error.hpp"

namespace qflint {
namespace {

struct Animation {
  std::vector<Picture> frames;
  std::vector<int> delays;
  bool loops = false;
};

int read_from_span(GifFileType* file, GifByteType* out, int size) {
  auto& rest = *static_cast<std::span<const std::uint8_t>*>(file->UserData);
  const std::size_t count = std::min<std::size_t>(size, rest.size());
  std::copy_n(rest.begin(), count, out);
  rest = rest.subspan(count);
  return static_cast<int>(count);
}

/// What a viewer shows: each frame painted over the one before.
Animation decode_gif(std::span<const std::uint8_t> bytes) {
  Animation animation;
  const std::string text(bytes.begin(), bytes.end());
  animation.loops = text.find(std::string("NETSCAPE2.0\3\1\0\0\0", 16)) != std::string::npos;

  const auto close = [](GifFileType* file) { DGifCloseFile(file, nullptr); };
  const std::unique_ptr<GifFileType, decltype(close)> file(
      DGifOpen(&bytes, read_from_span, nullptr), close);
  if (!file || DGifSlurp(file.get()) != GIF_OK) throw Error("not a GIF");

  Picture screen{file->SHeight, file->SWidth};
  screen.pixels.resize(3 * screen.height * screen.width);
  for (int frame = 0; frame < file->ImageCount; ++frame) {
    const SavedImage& image = file->SavedImages[frame];
    const GifImageDesc& place = image.ImageDesc;
    for (int i = 0; i < place.Height * place.Width; ++i) {
      const GifColorType colour = place.ColorMap->Colors[image.RasterBits[i]];
      const int at = (place.Top + i / place.Width) * screen.width + place.Left + i % place.Width;
      screen.pixels.at(3 * at) = colour.Red;
      screen.pixels.at(3 * at + 1) = colour.Green;
      screen.pixels.at(3 * at + 2) = colour.Blue;
    }
    GraphicsControlBlock control{};
    DGifSavedExtensionToGCB(file.get(), frame, &control);
    EXPECT_EQ(control.DisposalMode, DISPOSE_DO_NOT);
    animation.frames.push_back(screen);
    animation.delays.push_back(control.DelayTime);
  }
  return animation;
}

/// Every pixel has a colour of its own.
Picture colour_ramp(int height, int width) {
  Picture picture{height, width};
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      for (const int value : {255 * y / height, 255 * x / width, 77}) {
        picture.pixels.push_back(static_cast<std::uint8_t>(value));
      }
    }
  }
  return picture;
}

TEST(Gif, KeepsFewColoursExactlyAndLoops) {
  std::vector<Picture> pictures(5, colour_ramp(8, 32));
  pictures[2].pixels.back() = 1;
  pictures[3].pixels[3 * (2 * 32 + 20)] = 2;
  pictures[3].pixels[3 * (5 * 32 + 7) + 1] = 3;

  GifWriter writer(20);
  for (const Picture& picture : pictures) writer.add(picture);
  const Animation animation = decode_gif(writer.finish());

  EXPECT_TRUE(animation.loops);
  EXPECT_EQ(animation.delays, std::vector<int>(5, 5));
  ASSERT_EQ(animation.frames.size(), pictures.size());
  for (std::size_t i = 0; i < pictures.size(); ++i) {
    EXPECT_EQ(animation.frames[i].pixels, pictures[i].pixels) << "frame " << i;
  }
}

TEST(Gif, KeepsManyColoursCloselyAndFlatAreasExactly) {
  constexpr int flat = 3 * 500;
  Picture picture = colour_ramp(64, 65);
  std::fill_n(picture.pixels.begin(), flat, 201);
  GifWriter writer;
  writer.add(picture);
  const Picture decoded = decode_gif(writer.finish()).frames.at(0);

  // 256 entries could tile the plane of red and green with squares 16 wide.
  ASSERT_EQ(decoded.pixels.size(), picture.pixels.size());
  for (std::size_t i = 0; i < picture.pixels.size(); ++i) {
    ASSERT_LE(std::abs(decoded.pixels[i] - picture.pixels[i]), i < flat ? 0 : 16) << i;
  }
}

TEST(Gif, RefusesWhatItCannotStoreAndCarriesOn) {
  for (const double rate : {0.0, -1.0, 51.0, std::nan("")}) {
    EXPECT_THROW(GifWriter{rate}, InputError);
  }
  GifWriter writer;
  EXPECT_THROW((void)writer.finish(), InputError);
  EXPECT_THROW(writer.add({}), InputError);
  EXPECT_THROW(writer.add({2, 2, {1, 2, 3}}), InputError);
  EXPECT_THROW(writer.add(colour_ramp(1, 65'536)), InputError);
  writer.add(colour_ramp(2, 3));
  EXPECT_THROW(writer.add(colour_ramp(3, 2)), InputError);
  EXPECT_EQ(decode_gif(writer.finish()).frames.size(), 1);

  writer.add(colour_ramp(3, 2));
  EXPECT_EQ(decode_gif(writer.finish()).frames.at(0).pixels, colour_ramp(3, 2).pixels);
}

}  // namespace
}  // namespace qflint
