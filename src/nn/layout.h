// The shape of a network, and where each layer's parameters lie in one flat block. Gradients,
// Adam's moments and the target network are blocks of the same layout.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "kernels/ops/convolution.h"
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

class Layout {
 public:
  /// Refuses layers that do not fit the input, and absurd sizes.
  Layout(const FrameShape& input, const NetworkSettings& settings, int outputs,
         Activation last = Activation::identity);

  [[nodiscard]] const FrameShape& input() const { return input_; }
  [[nodiscard]] const std::vector<LayerLayout>& layers() const { return layers_; }
  [[nodiscard]] int outputs() const { return outputs_; }

  /// If so, the last layer gives V and then the advantages.
  [[nodiscard]] bool dueling() const { return dueling_; }

  /// Floats in a block. Each tensor starts on a cache line, and the gaps stay zero.
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t parameter_count() const;

  /// Floats that a pass holds for each example, and multiply-adds that it spends on each.
  [[nodiscard]] std::size_t activation_count() const;
  [[nodiscard]] double multiply_adds() const;

 private:
  void add_layer(LayerLayout layer);

  FrameShape input_;
  int outputs_;
  bool dueling_;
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
