// The shape of a network, and where each layer's parameters lie in one flat block. Gradients,
// Adam's moments and the target network are blocks of the same layout.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "kernels/ops/convolution.h"
#include "kernels/ops/factored.h"
#include "kernels/ops/lstm.h"
#include "nn/preprocessor.h"
#include "qflint/settings.hpp"

namespace qflint {

/// To the kernels a convolution is a dense layer too: its inputs are its taps.
struct LayerLayout {
  std::optional<kernels::ConvolutionShape> convolution;
  Activation activation;
  int inputs;
  int outputs;
  int depth;            ///< Inputs that come from a picture are [pixel][depth]. Otherwise 1.
  std::size_t weights;  ///< Where [inputs][outputs] starts in the block.
  std::size_t bias;

  [[nodiscard]] int pixels() const { return convolution ? convolution->output_pixels() : 1; }
  /// Values that one example leaves.
  [[nodiscard]] int output_size() const { return pixels() * outputs; }
};

/// What a network that reads text starts with, ahead of its layers.
struct TextLayout {
  int words;
  int steps;
  kernels::LstmShape lstm;
  std::size_t embeddings;    ///< Where [words][lstm.inputs] starts in the block.
  std::size_t lstm_weights;  ///< Where [lstm.joined()][lstm.gates()] does.

  [[nodiscard]] std::size_t embedding_count() const {
    return static_cast<std::size_t>(words) * lstm.inputs;
  }
  [[nodiscard]] std::size_t weight_count() const {
    return static_cast<std::size_t>(lstm.joined()) * lstm.gates();
  }
};

class Layout {
 public:
  /// Refuses layers that do not fit the input, and absurd sizes. `factors` are the action space's.
  Layout(const FrameShape& input, const NetworkSettings& settings, int outputs,
         Activation last = Activation::identity, std::span<const int> factors = {});

  [[nodiscard]] const FrameShape& input() const { return input_; }
  [[nodiscard]] const std::optional<TextLayout>& text() const { return text_; }
  [[nodiscard]] const std::vector<LayerLayout>& layers() const { return layers_; }
  [[nodiscard]] int outputs() const { return outputs_; }

  /// If so, the last layer gives V and then the advantages.
  [[nodiscard]] bool dueling() const { return dueling_; }

  /// If so, the last layer gives a head for each factor in place of a value for each action.
  [[nodiscard]] const std::optional<kernels::Factors>& factors() const { return factors_; }

  /// Floats in a block. Each tensor starts on a cache line, and the gaps stay zero.
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t parameter_count() const;

  /// Floats that a pass holds for each example, and multiply-adds that it spends on each. Text
  /// counts at its full length.
  [[nodiscard]] std::size_t activation_count() const;
  [[nodiscard]] double multiply_adds() const;

 private:
  void add_text(const NetworkSettings& settings);
  void add_layer(LayerLayout layer);

  FrameShape input_;
  int outputs_;
  bool dueling_;
  std::optional<TextLayout> text_;
  std::optional<kernels::Factors> factors_;
  std::vector<LayerLayout> layers_;
  std::size_t size_ = 0;
};

/// The networks of one block, end to end: a Q-network, or all the actors, or all the critics.
class Layouts {
 public:
  void add(Layout layout);

  [[nodiscard]] const std::vector<Layout>& networks() const { return networks_; }
  [[nodiscard]] const Layout& operator[](std::size_t index) const { return networks_[index]; }
  [[nodiscard]] std::size_t start(std::size_t index) const { return starts_[index]; }

  /// Floats in the block.
  [[nodiscard]] std::size_t size() const { return starts_.back(); }

  /// The total of one of Layout's counts.
  template <class Count>
  [[nodiscard]] double sum(Count (Layout::*count)() const) const {
    double total = 0;
    for (const Layout& network : networks_) total += static_cast<double>((network.*count)());
    return total;
  }

 private:
  std::vector<Layout> networks_;
  std::vector<std::size_t> starts_ = {0};
};

}  // namespace qflint
