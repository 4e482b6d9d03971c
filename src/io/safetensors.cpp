#include "io/safetensors.h"

#define XXH_INLINE_ALL
#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "core/require.h"
#include "core/text.h"
#include "io/file.h"
#include "io/json.h"

namespace qflint {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors files are little-endian");

std::size_t type_bytes(const std::string& type) {
  if (type == "U8" || type == "I8" || type == "BOOL") return 1;
  if (type == "F16" || type == "BF16" || type == "I16" || type == "U16") return 2;
  if (type == "F32" || type == "I32" || type == "U32") return 4;
  if (type == "F64" || type == "I64" || type == "U64") return 8;
  refuse("the tensor type '{:.20}' is unknown", type);
}

template <class T>
const T& expect(const Value* value, std::string_view what) {
  require(value != nullptr && value->as<T>() != nullptr, "the header's '{:.80}' is malformed",
          what);
  return *value->as<T>();
}

std::vector<std::int64_t> sizes(const Value* list, std::string_view what) {
  std::vector<std::int64_t> numbers;
  for (const Value& item : expect<Value::List>(list, what)) {
    numbers.push_back(expect<std::int64_t>(&item, what));
    require(numbers.back() >= 0, "the header's '{:.80}' has a negative size", what);
  }
  return numbers;
}

std::uint64_t tensor_bytes(const std::string& name, const SafetensorsHeader::Entry& tensor) {
  std::uint64_t bytes = type_bytes(tensor.type);
  for (const std::int64_t extent : tensor.shape) {
    require(extent == 0 || bytes <= UINT64_MAX / extent,
            "the shape of '{:.80}' does not match its bytes", name);
    bytes *= extent;
  }
  return bytes;
}

SafetensorsHeader::Entry parse_tensor(const std::string& name, const Value& entry,
                                      std::uint64_t data_size) {
  // Unlike settings' keys, these are matched exactly, so Value::find is not used.
  const auto field = [&](std::string_view key) -> const Value* {
    const auto& fields = expect<Value::Table>(&entry, name);
    const auto found = std::ranges::find(fields, key, &Value::Member::key);
    return found != fields.end() ? &found->value : nullptr;
  };
  SafetensorsHeader::Entry tensor = {expect<std::string>(field("dtype"), name),
                                     sizes(field("shape"), name)};
  const std::vector<std::int64_t> offsets = sizes(field("data_offsets"), name);
  require(offsets.size() == 2 && offsets[0] <= offsets[1], "the offsets of '{:.80}' are malformed",
          name);
  tensor.start = offsets[0];
  tensor.size = offsets[1] - offsets[0];
  require(tensor.start + tensor.size <= data_size, "it is cut short, within the tensor '{:.80}'",
          name);
  require(tensor_bytes(name, tensor) == tensor.size,
          "the shape of '{:.80}' does not match its bytes", name);
  return tensor;
}

/// The format allows no overlap and no gap, so a file can hide nothing and claim no byte twice.
void check_coverage(const SafetensorsHeader& header, std::uint64_t data_size) {
  std::vector<std::pair<std::uint64_t, std::uint64_t>> pieces;
  pieces.reserve(header.tensors.size());
  for (const auto& [name, tensor] : header.tensors) pieces.emplace_back(tensor.start, tensor.size);
  std::ranges::sort(pieces);
  std::uint64_t next = 0;
  for (const auto& [start, size] : pieces) {
    require(start == next, "its tensors overlap or leave a gap");
    next += size;
  }
  require(next == data_size, "it has bytes after its last tensor");
}

/// `to_json` replaces invalid UTF-8, so only valid text survives a round trip.
bool is_utf8(const std::string& text) {
  return *parse_json(to_json({text})).as<std::string>() == text;
}

SafetensorsHeader header_of(const Safetensors& file) {
  SafetensorsHeader header = {file.metadata, {}};
  for (const auto& [name, tensor] : file.tensors) {
    header.tensors[name] = {tensor.type, tensor.shape, 0, tensor.bytes.size()};
  }
  return header;
}

}  // namespace

Value list_of(const std::vector<std::int64_t>& numbers) {
  Value::List list;
  for (const std::int64_t number : numbers) list.push_back({number});
  return {list};
}

std::uint64_t SafetensorsHeader::json_length(std::string_view start, std::uint64_t file_size,
                                             std::uint64_t limit) {
  require(start.size() > length_bytes && start[length_bytes] == '{',
          "it is not a safetensors file");
  std::uint64_t length = 0;
  std::memcpy(&length, start.data(), length_bytes);
  require(length <= limit, "its header claims {} bytes, and the limit is {}", length, limit);
  require(length_bytes + length <= file_size, "it is cut short, within its header");
  return length;
}

SafetensorsHeader SafetensorsHeader::parse(std::string_view json, std::uint64_t data_size) {
  const Value root = parse_json(json);
  SafetensorsHeader header;
  for (const auto& [name, entry] : expect<Value::Table>(&root, "root")) {
    if (name != "__metadata__") {
      header.tensors[name] = parse_tensor(name, entry, data_size);
      continue;
    }
    for (const auto& [key, text] : expect<Value::Table>(&entry, name)) {
      header.metadata[key] = expect<std::string>(&text, key);
    }
  }
  check_coverage(header, data_size);
  return header;
}

SafetensorsHeader SafetensorsHeader::read(const InputFile& file, std::uint64_t limit) {
  const std::uint64_t length = json_length(
      file.read(0, std::min<std::uint64_t>(file.size(), length_bytes + 1)), file.size(), limit);
  return parse(file.read(length_bytes, length), file.size() - length_bytes - length);
}

void SafetensorsHeader::add(const std::string& name, std::string type,
                            std::vector<std::int64_t> shape) {
  Entry tensor = {std::move(type), std::move(shape)};
  tensor.size = tensor_bytes(name, tensor);
  if (!tensors.emplace(name, std::move(tensor)).second) fail("two tensors are named '{}'", name);
}

std::string SafetensorsHeader::lay_out(std::uint64_t limit) {
  Value::Table notes;
  for (const auto& [key, text] : metadata) {
    require(is_utf8(key) && is_utf8(text), "the metadata '{:.80}' is not UTF-8", key);
    notes.push_back({key, {text}});
  }
  Value::Table root = {{"__metadata__", {notes}}};
  std::int64_t offset = 0;
  for (const std::size_t width : {8, 4, 2, 1}) {
    for (auto& [name, tensor] : tensors) {
      if (type_bytes(tensor.type) != width) continue;
      const std::int64_t end = offset + static_cast<std::int64_t>(tensor.size);
      Value entry;
      entry.put("dtype", {tensor.type});
      entry.put("shape", list_of(tensor.shape));
      entry.put("data_offsets", list_of({offset, end}));
      root.push_back({name, entry});
      tensor.start = std::exchange(offset, end);
    }
  }
  std::string json = to_json({root});
  json.resize((json.size() + 7) / 8 * 8, ' ');  // So that the data starts aligned.
  const std::uint64_t length = json.size();
  require(length <= limit, "the header would take {} bytes, and the limit is {}", length, limit);
  return std::string(reinterpret_cast<const char*>(&length), length_bytes) + json;
}

std::string SafetensorsHeader::checksum(
    const std::function<std::uint64_t(const std::string& name)>& hash_of) const {
  std::string summary;
  const auto add_piece = [&](std::string_view piece) {
    summary += fmt::format("{:016x}", XXH3_64bits(piece.data(), piece.size()));
  };
  for (const auto& [key, text] : metadata) {
    if (key == "checksum") continue;
    add_piece(key);
    add_piece(text);
  }
  for (const auto& [name, tensor] : tensors) {
    add_piece(fmt::format("{} {} {}", name, tensor.type, format_shape(tensor.shape)));
    summary += fmt::format("{:016x}", hash_of(name));
  }
  return fmt::format("{:016x}", XXH3_64bits(summary.data(), summary.size()));
}

Safetensors Safetensors::parse(std::string_view bytes) {
  const std::uint64_t length =
      SafetensorsHeader::json_length(bytes, bytes.size(), max_header_bytes);
  bytes.remove_prefix(SafetensorsHeader::length_bytes);
  const std::string_view data = bytes.substr(length);
  SafetensorsHeader header = SafetensorsHeader::parse(bytes.substr(0, length), data.size());
  Safetensors file = {std::move(header.metadata), {}};
  for (const auto& [name, tensor] : header.tensors) {
    file.tensors[name] = {tensor.type, tensor.shape, data.substr(tensor.start, tensor.size)};
  }
  return file;
}

void Safetensors::write(const std::filesystem::path& path) const {
  SafetensorsHeader header = header_of(*this);
  const std::string start = header.lay_out(max_header_bytes);
  AtomicFile file(path);
  file.write(start);
  for (const auto& [name, tensor] : tensors) {
    file.seek(start.size() + header.tensors[name].start);
    file.write(tensor.bytes);
  }
  file.commit();
}

std::uint64_t Safetensors::size() const {
  std::uint64_t bytes = header_of(*this).lay_out(max_header_bytes).size();
  for (const auto& [name, tensor] : tensors) bytes += tensor.bytes.size();
  return bytes;
}

void Safetensors::add(const Tensor& tensor) {
  tensors[tensor.name] = {
      "F32",
      tensor.shape,
      {reinterpret_cast<const char*>(tensor.values.data()), tensor.values.size() * sizeof(float)}};
}

Tensor Safetensors::floats(const std::string& name) const {
  const auto found = tensors.find(name);
  require(found != tensors.end(), "the tensor '{}' is missing", name);
  const TensorView& view = found->second;
  require(view.type == "F32", "the tensor '{:.80}' holds {}, not F32", name, view.type);
  Tensor tensor = {name, view.shape, std::vector<float>(view.bytes.size() / sizeof(float))};
  std::ranges::copy(view.bytes, reinterpret_cast<char*>(tensor.values.data()));
  return tensor;
}

std::string Safetensors::checksum() const {
  return header_of(*this).checksum([&](const std::string& name) {
    const std::string_view bytes = tensors.at(name).bytes;
    return XXH3_64bits(bytes.data(), bytes.size());
  });
}

int read_format_version(std::string_view text, int latest) {
  for (int version = 1; version <= latest; ++version) {
    if (text == std::to_string(version)) return version;
  }
  refuse("its format version is {:.20}, and this qflint reads up to {}", text, latest);
}

}  // namespace qflint
