// The safetensors format: the header's length in 8 bytes, a JSON header, then the tensors' bytes.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace qflint {

/// A named array of floats, in row-major order.
struct Tensor {
  std::string name;
  std::vector<std::int64_t> shape;
  std::vector<float> values;
};

/// A tensor of any type, whose bytes are elsewhere.
struct TensorView {
  std::string type;  ///< As the format names it: "F32", "I32", "U8".
  std::vector<std::int64_t> shape;
  std::string_view bytes;
};

/// A file's contents. The tensors' bytes must outlive it.
struct Safetensors {
  std::map<std::string, std::string> metadata;
  std::map<std::string, TensorView> tensors;

  /// Refuses anything that is not a whole, consistent file. The header is limited to 1 MB.
  static Safetensors parse(std::string_view bytes);

  /// Whole or not at all. Refuses metadata that `parse` could not give back.
  void write(const std::filesystem::path& path) const;

  void add(const Tensor& tensor);

  /// A copy of a tensor, which must be there and hold float32.
  [[nodiscard]] Tensor floats(const std::string& name) const;

  /// XXH3 of all the contents but the metadata key "checksum". It does not depend on how the file
  /// is laid out, so it survives a rewrite by another library.
  [[nodiscard]] std::string checksum() const;
};

}  // namespace qflint
