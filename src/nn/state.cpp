#include "nn/state.h"

#include <algorithm>

#include "kernels/ops/sentences.h"
#include "nn/weights.h"

namespace qflint {
namespace {

void check_part(const Archive& archive, std::string_view name, const ValueShape& frame,
                std::span<const std::byte> frames) {
  if (frame.type == ElementType::float32) archive.check(name, view_as<float>(frames));
  if (frame.type != ElementType::text) return;
  std::span<const std::int32_t> tokens = view_as<std::int32_t>(frames);
  archive.check(name, tokens, {0, frame.words - 1.0});
  const auto is_word = [](std::int32_t token) { return token != kernels::padding_token; };
  for (; !tokens.empty(); tokens = tokens.subspan(frame.size())) {
    archive.expect(std::ranges::is_partitioned(tokens.first(frame.size()), is_word), name);
  }
}

}  // namespace

void visit_weights(const Archive& archive, const Network& network, std::vector<float>& block) {
  std::vector<Tensor> tensors = export_weights(network, block);
  for (Tensor& tensor : tensors) {
    std::string_view name = tensor.name;
    for (const std::string_view role : {"actors.", "critics."}) {  // The archive's prefix has it.
      if (name.starts_with(role)) name.remove_prefix(role.size());
    }
    archive.tensor(name, std::span(tensor.values), tensor.shape);
  }
  if (archive.loading()) block = import_weights(network, tensors);
}

std::string tensor_type(const ValueShape& frame) {
  if (frame.type == ElementType::text) return tensor_type<std::int32_t>();
  return frame.type == ElementType::float32 ? tensor_type<float>() : tensor_type<std::uint8_t>();
}

void check_frames(const Archive& archive, std::string_view name, const Frames& frames,
                  std::span<const std::byte> bytes) {
  if (!frames.has_parts() || frames.frame().type == ElementType::float32) {
    return check_part(archive, name, frames.frame(), bytes);
  }
  for (; !bytes.empty(); bytes = bytes.subspan(frames.frame().bytes())) {
    for (const FramePart& part : frames.parts()) {
      check_part(archive, name, part.frame, bytes.subspan(part.offset, part.frame.bytes()));
    }
  }
}

}  // namespace qflint
