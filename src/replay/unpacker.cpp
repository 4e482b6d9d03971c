#include "replay/unpacker.h"

#include "core/require.h"

namespace qflint {

Unpacker::Unpacker(kernels::Device& device, const Frames& frames, std::byte* batch,
                   const Options& options)
    : device_(device),
      batch_(batch),
      values_(static_cast<std::size_t>(frames.stack()) * frames.frame().size()),
      compact_(device, options.compact ? options.rows * values_ : 0) {
  const auto is_image = [](const FramePart& part) { return part.frame.image; };
  require(options.random_shift == 0 || std::ranges::any_of(frames.parts(), is_image),
          "{}.random_shift moves images, and the observations have none", options.table);
  if (!frames.has_parts() && options.random_shift == 0) return;

  const auto frame_bytes = static_cast<int>(frames.frame().bytes());
  stacks_ = {device, static_cast<std::size_t>(options.rows) * frames.stack() * frame_bytes};
  for (const FramePart& part : frames.parts()) {
    const int shift = is_image(part) ? options.random_shift : 0;
    const ValueShape shape = shift > 0 ? part.frame : ValueShape{};
    parts_.push_back(
        {.rows = options.rows,
         .stack = part.settings.stack,
         .planes = shape.planes,
         .height = shape.height,
         .width = shape.width,
         .pixel_bytes = static_cast<int>(part.frame.bytes()) / (shape.planes * shape.pixels()),
         .frames = stacks_.data() + frames.first_of(part),
         .frame_stride = frame_bytes,
         .row_stride = frames.stack() * frame_bytes,
         .output = batch + Frames::start_of(part.port, options.rows),
         .output_stride = static_cast<int>(frames.stride_of(part.port)),
         .max_shift = shift,
         .draw = options.draw,
         .first_draw = options.first_draw + static_cast<int>(parts_.size()) * options.rows});
  }
}

void Unpacker::run(int rows, int first_row) const {
  if (compact_.size() > 0) {
    device_.run(kernels::ScaleBytes{reinterpret_cast<const std::uint8_t*>(compact_.data()),
                                    reinterpret_cast<float*>(stacks()), rows * values_, 1});
  }
  for (kernels::Unpack part : parts_) {
    part.rows = rows;
    part.first_draw += first_row * static_cast<int>(parts_.size());
    device_.run(part);
  }
}

}  // namespace qflint
