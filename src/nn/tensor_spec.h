#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace qflint {

/// One of a layer's tensors, and where it lies in its network's flat block of parameters.
struct TensorSpec {
  /// How the tensor is initialised, following PyTorch's defaults.
  enum class Start {
    uniform,    ///< Uniform in +-1 / sqrt(fan_in).
    normal,     ///< Standard normal, but the first row is the padding token's and stays zero.
    deviation,  ///< 0.5 / sqrt(fan_in), for a noisy layer's standard deviation.
    ones,
    zeros,
    lowest,  ///< `lowest` and `highest` are clamp limits that no value reaches.
    highest
  };

  std::string name;                 ///< "weight", which a network makes "layers.0.weight".
  std::vector<std::int64_t> shape;  ///< PyTorch's shape, which files use.
  Start start = Start::uniform;
  int fan_in = 1;
  /// If not 0, the kernels have [pixel][depth][output] where PyTorch has [output][depth][pixel].
  int depth = 0;
  bool packed = false;  ///< If set, no gap precedes it. Otherwise it starts on a cache line.
  std::size_t offset = 0;

  [[nodiscard]] std::size_t size() const {
    std::size_t size = 1;
    for (const std::int64_t extent : shape) size *= extent;
    return size;
  }
};

}  // namespace qflint
