#pragma once

#include "core/tokeniser.h"
#include "nn/layers/kind.h"

namespace qflint::layers {

static_assert(Tokeniser::padding == kernels::padding_token);

/// A learnt vector for each token of a text.
struct Embedding : Kind {
  static constexpr Traits traits = {.reads = Reads::text, .has_tensors = true};

  int width = 20;

  [[nodiscard]] const char* kind() const { return "embedding"; }
  void declare(Settings& list) { list.add("width", width, {1, 4096}, "Embedding size."); }

  ValueShape fit(Shapes inputs) {
    return {.width = inputs[0].width, .channels = width, .text = inputs[0].text};
  }

  [[nodiscard]] std::vector<TensorSpec> tensors(Shapes inputs) const {
    return {{"weight", {inputs[0].words, width}, TensorSpec::Start::normal}};
  }

  void forward(const Call& call) const {
    call.run(
        kernels::EmbeddingForward{call.sentences(), width, call.tensors[0], call.output.floats()});
  }

  void backward(const Call& call) const {
    call.run(kernels::EmbeddingBackward{call.sentences(), width, call.input().shape.words,
                                        call.output.grad.data, call.gradients[0]});
  }
};

}  // namespace qflint::layers
