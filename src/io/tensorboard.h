#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace qflint {

/// Castagnoli's CRC-32.
std::uint32_t crc32c(std::string_view bytes);

/// A folder's scalars for TensorBoard, which may be reading them as they are written. It cannot go
/// back in a file, so nothing is ever cut: a marker tells it to forget the events from a step on.
class EventLog {
 public:
  static constexpr const char* first_file = "events.out.tfevents.qflint";

  struct Scalar {
    std::string_view tag;
    double value;
  };

  /// Takes back the events that are later than `last_step`. No reader gets past a damaged record,
  /// so if the newest file has one, it starts another: `first_file`.0001, and so on.
  EventLog(const std::filesystem::path& folder, std::int64_t last_step);

  /// The name of the file that is being written.
  [[nodiscard]] const std::string& file() const { return file_; }

  void append(const std::filesystem::path& folder, std::int64_t step,
              std::span<const Scalar> scalars) const;

  /// Those of the events that have not been taken back.
  static std::vector<std::int64_t> steps_in(const std::filesystem::path& folder);

 private:
  std::string file_;
};

}  // namespace qflint
