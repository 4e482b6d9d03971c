// An archive as a safetensors file with a checksum. It is streamed in both directions, so neither
// takes memory in proportion to its size.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>

#include "io/archive.h"
#include "io/file.h"
#include "io/safetensors.h"

namespace qflint {

/// Writes the file atomically. `visit` is called twice and must list the same fields: first to plan
/// the header, and then for the contents. A field that fails its check is an Error. `before_commit`
/// is called once everything is written, before the file is renamed to `path`.
void write_archive(const std::filesystem::path& path, std::map<std::string, std::string> metadata,
                   const std::function<void(const Archive&)>& visit,
                   const std::function<void()>& before_commit = {});

/// Opens any safetensors file, and reads only its header at first. Errors omit the file's name.
class ArchiveReader final : public Archive::Medium {
 public:
  explicit ArchiveReader(const std::filesystem::path& path);

  [[nodiscard]] const SafetensorsHeader& header() const { return header_; }
  [[nodiscard]] std::uint64_t size() const { return file_.size(); }

  /// The same as Safetensors::checksum. It reads the whole file.
  [[nodiscard]] std::string checksum() const;

  [[nodiscard]] bool loading() const override { return true; }
  [[nodiscard]] std::uint64_t bytes_of(const std::string& name) const override;
  [[nodiscard]] std::string type_of(const std::string& name) const override;
  void tensor(const std::string& name, const std::string& type, const Archive::Shape& shape,
              const Archive::Contents& contents) override;

 private:
  [[nodiscard]] const SafetensorsHeader::Entry& find(const std::string& name) const;

  InputFile file_;
  std::uint64_t data_start_ = 0;
  SafetensorsHeader header_;
};

}  // namespace qflint
