#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "qflint/env.hpp"

struct GifFileType;

namespace qflint {

/// Makes an animated GIF that loops for ever. Each image is compressed as it arrives, and only the
/// latest is kept. An image of up to 256 colours is stored exactly.
class GifWriter {
 public:
  /// A GIF counts time in hundredths of a second, and viewers show at most 50 frames a second.
  explicit GifWriter(double frames_per_second = 25);
  GifWriter(const GifWriter&) = delete;
  GifWriter& operator=(const GifWriter&) = delete;
  ~GifWriter() = default;

  /// Every image must have the size of the first.
  void add(const Picture& picture);

  /// Returns the file's bytes. The writer is then ready to start another GIF.
  [[nodiscard]] std::vector<std::uint8_t> finish();

 private:
  struct Close {
    void operator()(GifFileType* file) const;
  };

  void open(int height, int width);
  void check(int status) const;

  int delay_;
  Picture previous_;
  std::vector<std::uint8_t> bytes_;
  std::unique_ptr<GifFileType, Close> file_;  ///< Appends to `bytes_`, even as it closes.
};

}  // namespace qflint
