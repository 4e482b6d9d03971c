#include "cli/policy/screen.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "cli/streams.h"
#include "nn/preprocessor.h"

namespace qflint::cli {

void Screen::show(const Picture& picture) {
  // A character is twice as tall as it is wide, so it shows two pixels, one above the other.
  const os::TerminalSize room = os::terminal_size();
  const double scale = std::min((std::min(room.columns, 80) - 2.0) / picture.width,
                                2 * (std::min(room.lines, 24) - 2.0) / picture.height);
  const int width = std::max(1, static_cast<int>(picture.width * scale));
  const int lines = std::max(1, static_cast<int>(picture.height * scale / 2));
  const bool terminal = os::error_stream_is_a_terminal();
  const ObservationSpace space = {{picture.height, picture.width, 3}, ElementType::uint8};
  const FrameSettings shrink = {.grey = !terminal, .resize = {terminal ? 2 * lines : lines, width}};
  std::vector<std::uint8_t> pixels(frame_shape(space, shrink).size());
  Preprocessor(space, shrink).apply(picture.pixels, reinterpret_cast<std::byte*>(pixels.data()));

  std::string text = terminal && lines_shown_ > 0 ? fmt::format("\x1b[{}A", lines_shown_) : "";
  const auto colour = [&](int row, int column) {
    return fmt::join(std::span(pixels).subspan(std::size_t{3} * (row * width + column), 3), ";");
  };
  for (int line = 0; line < lines; ++line) {
    for (int x = 0; x < width; ++x) {
      if (terminal) {
        text += fmt::format("\x1b[38;2;{}m\x1b[48;2;{}m▀", colour(2 * line, x),
                            colour(2 * line + 1, x));
      } else {
        text += " .:-=+*#"[pixels[line * width + x] / 32];
      }
    }
    text += terminal ? "\x1b[0m\n" : "\n";
  }
  tell("{}{}", text, terminal ? "" : "\n");
  lines_shown_ = lines;
  if (terminal) std::this_thread::sleep_for(std::chrono::milliseconds(30));
}

}  // namespace qflint::cli
