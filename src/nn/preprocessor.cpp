#include "nn/preprocessor.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/require.h"
#include "core/space.h"
#include "core/text.h"

namespace qflint {
namespace {

/// An observation of four dimensions is a stack of images, as Gymnasium's wrapper makes.
int images_in(const ObservationSpace& space) {
  return space.shape.size() == 4 ? space.shape[0] : 1;
}

ValueShape raw_shape(const ObservationSpace& space) {
  check(space);
  ValueShape raw = {.type = space.type, .image = space.shape.size() > 1, .observed = true};
  if (space.type == ElementType::text) raw.words = Tokeniser(space.vocabulary).size();
  std::span<const int> shape = space.shape;
  if (shape.size() == 4) {
    raw.planes = shape[0];
    shape = shape.last(3);
  }
  if (shape.size() == 3 && space.channels == Channels::first) {
    raw.planes *= shape[0];
    shape = shape.last(2);
  }
  if (shape.size() == 3) raw.channels = shape[2];
  if (raw.image) raw.height = shape[0];
  raw.width = shape[raw.image ? 1 : 0];
  return raw;
}

std::uint8_t luminance(int red, int green, int blue) {
  const int sum = red * grey_weights[0] + green * grey_weights[1] + blue * grey_weights[2];
  return static_cast<std::uint8_t>((sum + (1 << (grey_bits - 1))) >> grey_bits);
}

}  // namespace

ValueShape frame_shape(const ObservationSpace& space, const FrameSettings& settings) {
  ValueShape shape = raw_shape(space);
  require(shape.type != ElementType::text ||
              (!settings.grey && settings.resize.empty() && settings.stack == 1),
          "frames.grey, frames.resize and frames.stack do not apply to text");
  if (!settings.grey && settings.resize.empty()) return shape;
  require(shape.image && shape.type == ElementType::uint8,
          "frames.grey and frames.resize need images of uint8, but observations are {} {}",
          format_shape(space.shape), shape.type == ElementType::uint8 ? "bytes" : "floats");
  if (settings.grey) {
    const int depth = shape.depth() / images_in(space);
    require(depth == 1 || depth == 3,
            "frames.grey needs 1 or 3 channels, but observations of {} have {}",
            format_shape(space.shape), depth);
    shape.planes = images_in(space);
    shape.channels = 1;
  }
  if (!settings.resize.empty()) {
    shape.height = settings.resize.front();
    shape.width = settings.resize.back();
  }
  check(ObservationSpace{{shape.planes, shape.height, shape.width, shape.channels}});
  return shape;
}

ValueShape stack_shape(const ObservationSpace& space, const FrameSettings& settings) {
  ValueShape shape = frame_shape(space, settings);
  shape.planes *= settings.stack;
  require(static_cast<std::size_t>(shape.size()) <= max_observation_size,
          "a stack of {} frames has more than {} values", settings.stack, max_observation_size);
  return shape;
}

Preprocessor::Areas::Areas(int inputs, int outputs)
    : width(std::min(inputs, (inputs + outputs - 1) / outputs + 1)) {
  const double span = static_cast<double>(inputs) / outputs;
  for (int i = 0; i < outputs; ++i) {
    first.push_back(std::min(static_cast<int>(i * span), inputs - width));
    for (int j = first.back(); j < first.back() + width; ++j) {
      const double overlap =
          std::min<double>(j + 1, (i + 1) * span) - std::max<double>(j, i * span);
      weights.push_back(static_cast<float>(std::max(overlap, 0.0) / span));
    }
  }
}

Preprocessor::Preprocessor(const ObservationSpace& space, const FrameSettings& settings)
    : raw_(raw_shape(space)),
      frame_(frame_shape(space, settings)),
      greys_(raw_.planes != frame_.planes || raw_.channels != frame_.channels),
      resizes_(raw_.height != frame_.height || raw_.width != frame_.width) {
  if (space.type == ElementType::text) tokeniser_.emplace(space.vocabulary);
  if (!resizes_) return;
  rows_ = Areas(raw_.height, frame_.height);
  columns_ = Areas(raw_.width, frame_.width);
  row_.resize(static_cast<std::size_t>(raw_.width) * frame_.channels);
  if (greys_) grey_.resize(raw_.size() / 3);
}

void Preprocessor::apply(const Observation& observation, std::byte* frame) {
  if (tokeniser_) {
    return tokeniser_->encode(observation.text(), {reinterpret_cast<std::int32_t*>(frame),
                                                   static_cast<std::size_t>(frame_.width)});
  }
  if (!greys_ && !resizes_) {
    std::memcpy(frame, observation.bytes().data(), observation.bytes().size());
    return;
  }
  const std::uint8_t* input = observation.pixels().data();
  auto* output = reinterpret_cast<std::uint8_t*>(frame);
  if (greys_) {
    to_grey(input, resizes_ ? grey_.data() : output);
    input = grey_.data();
  }
  for (std::ptrdiff_t plane = 0; resizes_ && plane < frame_.planes; ++plane) {
    resize_plane(input + plane * raw_.height * raw_.width,
                 output + plane * frame_.height * frame_.width);
  }
}

void Preprocessor::to_grey(const std::uint8_t* colour, std::uint8_t* grey) const {
  const std::ptrdiff_t pixels = raw_.size() / 3;
  if (raw_.channels == 3) {
    for (std::ptrdiff_t i = 0; i < pixels; ++i) {
      grey[i] = luminance(colour[3 * i], colour[3 * i + 1], colour[3 * i + 2]);
    }
  } else {
    const std::ptrdiff_t each = raw_.pixels();
    for (std::ptrdiff_t done = 0; done < pixels; done += each, colour += 3 * each) {
      for (std::ptrdiff_t i = 0; i < each; ++i) {
        grey[done + i] = luminance(colour[i], colour[each + i], colour[2 * each + i]);
      }
    }
  }
}

void Preprocessor::resize_plane(const std::uint8_t* input, std::uint8_t* output) {
  const int channels = frame_.channels;
  const std::span<float> row = row_;
  for (int y = 0; y < frame_.height; ++y) {
    // Resize vertically first, which vectorises along the row, then horizontally, on fewer values.
    std::ranges::fill(row, 0.0F);
    for (int k = 0; k < rows_.width; ++k) {
      const float weight = rows_.weights[y * rows_.width + k];
      const std::uint8_t* source = input + (rows_.first[y] + k) * row.size();
      for (std::size_t i = 0; i < row.size(); ++i) row[i] += weight * static_cast<float>(source[i]);
    }
    for (int x = 0; x < frame_.width; ++x) {
      for (int channel = 0; channel < channels; ++channel) {
        float mean = 0.5F;  // So that the cast rounds.
        for (int k = 0; k < columns_.width; ++k) {
          mean += columns_.weights[x * columns_.width + k] *
                  row[(columns_.first[x] + k) * channels + channel];
        }
        *output++ = static_cast<std::uint8_t>(std::min(mean, 255.0F));
      }
    }
  }
}

}  // namespace qflint
