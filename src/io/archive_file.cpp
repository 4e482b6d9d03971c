#include "io/archive_file.h"

#define XXH_INLINE_ALL
#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <utility>

#include "core/require.h"

namespace qflint {
namespace {

/// The XXH3 of bytes that come in pieces.
class RunningHash {
 public:
  RunningHash() { XXH3_64bits_reset(&state_); }
  void add(std::span<const std::byte> bytes) {
    if (!bytes.empty()) XXH3_64bits_update(&state_, bytes.data(), bytes.size());
  }
  [[nodiscard]] std::uint64_t value() const { return XXH3_64bits_digest(&state_); }

 private:
  XXH3_state_t state_ = {};
};

/// A dry run, which lists the tensors without reading their contents.
struct ArchivePlanner final : Archive::Medium {
  void tensor(const std::string& name, const std::string& type, const Archive::Shape& shape,
              const Archive::Contents& /*contents*/) override {
    header.add(name, type, shape);
  }

  SafetensorsHeader header;
};

class ArchiveWriter final : public Archive::Medium {
 public:
  ArchiveWriter(const std::filesystem::path& path, SafetensorsHeader plan)
      : file_(path), header_(std::move(plan)) {
    header_.metadata["checksum"] = std::string(16, '0');
    data_start_ = header_.lay_out(Safetensors::max_header_bytes).size();
  }

  void tensor(const std::string& name, const std::string& /*type*/, const Archive::Shape& /*shape*/,
              const Archive::Contents& contents) override {
    const SafetensorsHeader::Entry& entry = header_.tensors.at(name);
    file_.seek(data_start_ + entry.start);
    RunningHash hash;
    std::uint64_t written = 0;
    contents([&](std::span<std::byte> bytes) {
      file_.write({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
      hash.add(bytes);
      written += bytes.size();
    });
    if (written != entry.size) fail("the tensor '{}' changed as it was saved", name);
    hashes_[name] = hash.value();
  }

  /// The header goes in last, once the checksum is known.
  void commit() {
    header_.metadata["checksum"] =
        header_.checksum([&](const std::string& name) { return hashes_.at(name); });
    file_.seek(0);
    file_.write(header_.lay_out(Safetensors::max_header_bytes));
    file_.commit();
  }

 private:
  AtomicFile file_;
  SafetensorsHeader header_;
  std::uint64_t data_start_ = 0;
  std::map<std::string, std::uint64_t> hashes_;
};

}  // namespace

void write_archive(const std::filesystem::path& path, std::map<std::string, std::string> metadata,
                   const std::function<void(const Archive&)>& visit,
                   const std::function<void()>& before_commit) {
  const auto pass_through = [&](Archive::Medium& medium) {
    try {
      visit(Archive(medium));
    } catch (const InputError& error) {
      fail("cannot save {}: {}", path.string(), error.what());
    }
  };
  ArchivePlanner planner;
  planner.header.metadata = std::move(metadata);
  pass_through(planner);
  ArchiveWriter writer(path, std::move(planner.header));
  pass_through(writer);
  if (before_commit) before_commit();
  writer.commit();
}

ArchiveReader::ArchiveReader(const std::filesystem::path& path) : file_(path) {
  header_ = SafetensorsHeader::read(file_, Safetensors::max_header_bytes);
  data_start_ = size();
  for (const auto& [name, entry] : header_.tensors) data_start_ -= entry.size;
}

std::string ArchiveReader::checksum() const {
  std::vector<std::byte> block(std::min<std::uint64_t>(size(), 1 << 20));
  return header_.checksum([&](const std::string& name) {
    const SafetensorsHeader::Entry& entry = find(name);
    RunningHash hash;
    for (std::uint64_t done = 0; done < entry.size; done += block.size()) {
      const std::span<std::byte> piece =
          std::span(block).first(std::min<std::uint64_t>(block.size(), entry.size - done));
      file_.read_at(data_start_ + entry.start + done, piece);
      hash.add(piece);
    }
    return hash.value();
  });
}

std::uint64_t ArchiveReader::bytes_of(const std::string& name) const { return find(name).size; }

std::string ArchiveReader::type_of(const std::string& name) const {
  return header_.tensors.contains(name) ? find(name).type : "";
}

void ArchiveReader::tensor(const std::string& name, const std::string& type,
                           const Archive::Shape& shape, const Archive::Contents& contents) {
  const SafetensorsHeader::Entry& entry = find(name);
  if (entry.type != type || entry.shape != shape) {
    refuse("the tensor '{}' is {} [{:.80}], but should be {} [{}]", name, entry.type,
           fmt::to_string(fmt::join(entry.shape, ", ")), type, fmt::join(shape, ", "));
  }
  std::uint64_t offset = data_start_ + entry.start;
  contents([&](std::span<std::byte> bytes) {
    file_.read_at(offset, bytes);
    offset += bytes.size();
  });
}

const SafetensorsHeader::Entry& ArchiveReader::find(const std::string& name) const {
  const auto found = header_.tensors.find(name);
  require(found != header_.tensors.end(), "the tensor '{}' is missing", name);
  return found->second;
}

}  // namespace qflint
