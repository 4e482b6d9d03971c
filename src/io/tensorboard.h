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

/// Writes scalars to a folder for TensorBoard, which may be reading them as they are written. It
/// cannot seek back, so a file is never truncated: a marker tells it to discard the events from a
/// given step on.
class EventLog {
 public:
  static constexpr const char* first_file = "events.out.tfevents.qflint";

  struct Scalar {
    std::string_view tag;
    double value;
  };

  /// Discards the events after `last_step`. No reader gets past a damaged record, so if the newest
  /// file has one, this starts another: `first_file`.0001, and so on.
  EventLog(const std::filesystem::path& folder, std::int64_t last_step);

  /// The name of the file that is being written.
  [[nodiscard]] const std::string& file() const { return file_; }

  void append(const std::filesystem::path& folder, std::int64_t step,
              std::span<const Scalar> scalars) const;

  /// The steps of the events that have not been discarded.
  static std::vector<std::int64_t> steps_in(const std::filesystem::path& folder);

 private:
  std::string file_;
};

}  // namespace qflint
