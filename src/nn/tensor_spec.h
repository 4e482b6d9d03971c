#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace qflint {

/// One of a layer's tensors, and where it lies in its network's flat block of parameters.
struct TensorSpec {
  /// As PyTorch's layers start.
  enum class Start {
    uniform,    ///< In +-1 / sqrt(fan_in).
    normal,     ///< But for the first row, which is padding's and stays zero.
    deviation,  ///< 0.5 / sqrt(fan_in), for a noisy layer.
    ones,
    zeros,
    lowest,  ///< These two are limits that nothing reaches.
    highest
  };

  std::string name;                 ///< A layer gives "weight", and its network "layers.0.weight".
  std::vector<std::int64_t> shape;  ///< PyTorch's, which files use.
  Start start = Start::uniform;
  int fan_in = 1;
  /// If not 0, the kernels have [pixel][depth][output] where PyTorch has [output][depth][pixel].
  int depth = 0;
  bool packed = false;  ///< It follows the last with no gap. Others start on a cache line.
  std::size_t offset = 0;

  [[nodiscard]] std::size_t size() const {
    std::size_t size = 1;
    for (const std::int64_t extent : shape) size *= extent;
    return size;
  }
};

}  // namespace qflint
