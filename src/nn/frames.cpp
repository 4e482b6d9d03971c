#include "nn/frames.h"

#include "core/parts.h"
#include "core/require.h"
#include "kernels/math/round.h"

namespace qflint {
namespace {

FramePart frame_part(const ObservationSpace& space, const FrameSettings& settings) {
  const Port port = {"observation", stack_shape(space, settings),
                     space.type == ElementType::float32};
  return {port, "", space, settings, frame_shape(space, settings)};
}

}  // namespace

Frames::Frames(const ObservationSpace& space, const FrameSettings& settings)
    : has_parts_(!space.parts.empty()), stack_(settings.stack) {
  check(space);
  if (has_parts_) {
    add_parts(space, settings);
  } else {
    frame_ = parts_.emplace_back(frame_part(space, settings)).frame;
  }

  for (FramePart& part : parts_) {
    if (!part.port.is_vector) continue;
    part.port.start = vector_size_ * sizeof(float);
    vector_size_ += part.port.shape.size();
  }
  row_bytes_ = vector_size_ * sizeof(float);
  for (FramePart& part : parts_) {
    if (part.port.is_vector) continue;
    part.port.start = kernels::round_up(row_bytes_, 16);
    row_bytes_ = part.port.start + part.port.shape.bytes();
  }

  std::size_t start = 0;
  for (std::size_t i = 0; space.agents.size() > 1 && i < space.agents.size(); ++i) {
    const ValueShape shape = {.width = space.agents[i], .observed = true};
    shares_.push_back({fmt::format("actors.{}.observation", i), shape, true, start});
    start += shape.bytes();
  }
}

void Frames::add_parts(const ObservationSpace& space, const FrameSettings& settings) {
  const bool flat = space.type == ElementType::float32;
  bool has_pixels = false;
  std::size_t end = 0;
  double values = flat ? static_cast<double>(space.size()) * stack_ : 0;
  for (const PartSpace& given : space.parts) {
    const bool pixels = is_image(given) && given.type == ElementType::uint8;
    const FrameSettings unchanged = {.stack = given.type == ElementType::text ? 1 : stack_};
    FramePart& part =
        parts_.emplace_back(frame_part(space_of(given, space), pixels ? settings : unchanged));
    part.name = given.name;
    part.port.name += "." + given.name;
    part.port.is_vector = part.port.is_vector && !is_image(given);
    if (part.frame.image && !is_image(given)) {
      part.frame = {.width = part.frame.size(), .observed = true};
      part.port.shape = {.width = part.port.shape.size(), .observed = true};
    }
    part.offset = flat ? given.start * sizeof(float) : end;
    end = kernels::round_up(part.offset + part.frame.bytes(), sizeof(float));
    has_pixels = has_pixels || pixels;
    values += flat ? 0 : 1.0 * part.frame.size() * stack_;
    require(values <= max_observation_size, "a stack of {} frames has more than {} values", stack_,
            max_observation_size);
  }
  require(has_pixels || (!settings.grey && settings.resize.empty()),
          "frames.grey and frames.resize need images of uint8, but no part is one");
  frame_ = {.type = flat ? space.type : ElementType::uint8,
            .width = static_cast<int>(flat ? space.size() : end)};
}

InputViews Frames::views(std::byte* batch, int rows, kernels::Matrix vectors) const {
  if (vectors.data == nullptr) vectors = {reinterpret_cast<float*>(batch), vector_size_};
  InputViews views;
  const auto add = [&](const Port& port) {
    views[port.name] = port.is_vector
                           ? InputView{vectors.data + port.start / sizeof(float), vectors.stride}
                           : InputView{batch + start_of(port, rows), port.shape.size()};
  };
  for (const FramePart& part : parts_) add(part.port);
  for (const Port& share : shares_) add(share);
  return views;
}

void copy_statistics(const Frames& from, std::span<const float> given, const Frames& to,
                     std::span<float> wanted) {
  for (const FramePart& part : to.parts()) {
    const auto same = std::ranges::find(from.parts(), part.name, &FramePart::name);
    if (!part.port.is_vector || same == from.parts().end()) continue;
    for (const int row : {0, 1}) {
      // In a multi-agent task only the critics see the global state, which comes last.
      std::copy_n(&given[row * from.vector_size() + same->port.start / sizeof(float)],
                  std::min(part.port.shape.size(), same->port.shape.size()),
                  &wanted[row * to.vector_size() + part.port.start / sizeof(float)]);
    }
  }
}

}  // namespace qflint
