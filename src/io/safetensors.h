// The safetensors format: the header's length in 8 bytes, a JSON header, then the tensors' bytes.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/value.h"
#include "io/file.h"

namespace qflint {

/// A shape or a pair of offsets, as JSON holds it.
Value list_of(const std::vector<std::int64_t>& numbers);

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

/// A file's metadata and tensor layout, without the tensors' bytes, which can be streamed after it.
struct SafetensorsHeader {
  struct Entry {
    std::string type;
    std::vector<std::int64_t> shape;
    std::uint64_t start = 0;  ///< A byte offset from the end of the header.
    std::uint64_t size = 0;   ///< In bytes.
  };

  /// A file starts with the length of its JSON.
  static constexpr std::size_t length_bytes = sizeof(std::uint64_t);

  std::map<std::string, std::string> metadata;
  std::map<std::string, Entry> tensors;

  /// The length of the JSON, from at least the first 9 bytes of a file.
  static std::uint64_t json_length(std::string_view start, std::uint64_t file_size,
                                   std::uint64_t limit);

  /// Refuses tensors that do not exactly cover `data_size` bytes.
  static SafetensorsHeader parse(std::string_view json, std::uint64_t data_size);

  /// Reads a file's header, with `json_length` and `parse`.
  static SafetensorsHeader read(const InputFile& file, std::uint64_t limit);

  /// Makes room for a tensor. Refuses a shape whose size overflows.
  void add(const std::string& name, std::string type, std::vector<std::int64_t> shape);

  /// Sets each tensor's `start`, so that all are aligned, and returns the serialised header.
  std::string lay_out(std::uint64_t limit);

  /// The same as Safetensors::checksum. `hash_of` gives the XXH3 of a tensor's bytes.
  [[nodiscard]] std::string checksum(
      const std::function<std::uint64_t(const std::string& name)>& hash_of) const;
};

/// A file's contents. The tensors' bytes must outlive it.
struct Safetensors {
  /// Room for the largest vocabulary, which takes 17 MB, beside the most tensors that an agent can
  /// have: those of 256 actors and critics of 16 layers.
  static constexpr std::uint64_t max_header_bytes = 32'000'000;
  std::map<std::string, std::string> metadata;
  std::map<std::string, TensorView> tensors;

  /// Refuses anything that is not a whole, consistent file.
  static Safetensors parse(std::string_view bytes);

  /// Writes the file atomically. Refuses metadata that `parse` could not read back.
  void write(const std::filesystem::path& path) const;

  /// The size of the file in bytes. It refuses what `write` would.
  [[nodiscard]] std::uint64_t size() const;

  void add(const Tensor& tensor);

  /// A copy of a tensor, which must be there and hold float32.
  [[nodiscard]] Tensor floats(const std::string& name) const;

  /// XXH3 of all the contents but the metadata key "checksum". It does not depend on how the file
  /// is laid out, so it survives a rewrite by another library.
  [[nodiscard]] std::string checksum() const;
};

/// A file's `format_version`, which is refused unless it is from 1 to `latest`.
int read_format_version(std::string_view text, int latest);

}  // namespace qflint
