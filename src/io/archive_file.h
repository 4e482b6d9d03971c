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

/// Whole or not at all. `visit` is called twice and must list the same fields: first to plan the
/// header, and then for the contents. A field that fails its check is an Error. `before_commit` is
/// called once it is all written, before it takes its name.
void write_archive(const std::filesystem::path& path, std::map<std::string, std::string> metadata,
                   const std::function<void(const Archive&)>& visit,
                   const std::function<void()>& before_commit = {});

/// Reads just the header of any safetensors file. Errors leave the file's name out.
class ArchiveReader final : public Archive::Medium {
 public:
  explicit ArchiveReader(const std::filesystem::path& path);

  [[nodiscard]] const SafetensorsHeader& header() const { return header_; }
  [[nodiscard]] std::uint64_t size() const { return file_.size(); }

  /// As Safetensors::checksum. It reads the whole file.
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
