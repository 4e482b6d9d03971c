#include "io/safetensors.h"

#define XXH_INLINE_ALL
#include <fmt/format.h>
#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/require.h"
#include "io/file.h"
#include "io/json.h"

namespace qflint {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors files are little-endian");

constexpr std::uint64_t max_header_bytes = 1'000'000;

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

TensorView parse_tensor(const std::string& name, const Value& entry, std::string_view data) {
  // Unlike the keys of settings, these have one spelling.
  const auto field = [&](std::string_view key) -> const Value* {
    const auto& fields = expect<Value::Table>(&entry, name);
    const auto found = std::ranges::find(fields, key, &Value::Member::key);
    return found != fields.end() ? &found->value : nullptr;
  };
  TensorView tensor = {expect<std::string>(field("dtype"), name), sizes(field("shape"), name), {}};
  const std::vector<std::int64_t> offsets = sizes(field("data_offsets"), name);
  require(offsets.size() == 2 && offsets[0] <= offsets[1], "the offsets of '{:.80}' are malformed",
          name);
  require(offsets[1] <= std::ssize(data), "it is cut short, within the tensor '{:.80}'", name);
  tensor.bytes = data.substr(offsets[0], offsets[1] - offsets[0]);

  std::size_t bytes = type_bytes(tensor.type);
  bool overflow = false;
  for (const std::int64_t extent : tensor.shape)
    overflow |= __builtin_mul_overflow(bytes, extent, &bytes);
  require(!overflow && bytes == tensor.bytes.size(),
          "the shape of '{:.80}' does not match its bytes", name);
  return tensor;
}

/// The format allows no overlap and no gap, so a file can hide nothing and claim no byte twice.
void check_coverage(const std::map<std::string, TensorView>& tensors, std::string_view data) {
  std::vector<std::pair<const char*, std::size_t>> pieces;
  pieces.reserve(tensors.size());
  for (const auto& [name, tensor] : tensors)
    pieces.emplace_back(tensor.bytes.data(), tensor.bytes.size());
  std::ranges::sort(pieces);
  const char* next = data.data();
  for (const auto& [start, size] : pieces) {
    require(start == next, "its tensors overlap or leave a gap");
    next += size;
  }
  require(next == data.data() + data.size(), "it has bytes after its last tensor");
}

/// JSON replaces the bytes that are not.
bool is_utf8(const std::string& text) {
  return *parse_json(to_json({text})).as<std::string>() == text;
}

Value list_of(const std::vector<std::int64_t>& numbers) {
  Value::List list;
  for (const std::int64_t number : numbers) list.push_back({number});
  return {list};
}

}  // namespace

Safetensors Safetensors::parse(std::string_view bytes) {
  std::uint64_t header_bytes = 0;
  require(bytes.size() > sizeof header_bytes && bytes[sizeof header_bytes] == '{',
          "it is not a safetensors file");
  std::memcpy(&header_bytes, bytes.data(), sizeof header_bytes);
  bytes.remove_prefix(sizeof header_bytes);
  require(header_bytes <= max_header_bytes, "its header claims {} bytes, and the limit is {}",
          header_bytes, max_header_bytes);
  require(header_bytes <= bytes.size(), "it is cut short, within its header");
  const Value header = parse_json(bytes.substr(0, header_bytes));
  const std::string_view data = bytes.substr(header_bytes);

  Safetensors file;
  for (const auto& [name, entry] : expect<Value::Table>(&header, "root")) {
    if (name != "__metadata__") {
      file.tensors[name] = parse_tensor(name, entry, data);
      continue;
    }
    for (const auto& [key, text] : expect<Value::Table>(&entry, name)) {
      file.metadata[key] = expect<std::string>(&text, key);
    }
  }
  check_coverage(file.tensors, data);
  return file;
}

void Safetensors::write(const std::filesystem::path& path) const {
  Value::Table notes;
  for (const auto& [key, text] : metadata) {
    require(is_utf8(key) && is_utf8(text), "the metadata '{:.80}' is not UTF-8", key);
    notes.push_back({key, {text}});
  }
  Value::Table header = {{"__metadata__", {notes}}};
  std::int64_t offset = 0;
  for (const auto& [name, tensor] : tensors) {
    Value entry;
    entry.put("dtype", {tensor.type});
    entry.put("shape", list_of(tensor.shape));
    entry.put("data_offsets", list_of({offset, offset + std::ssize(tensor.bytes)}));
    header.push_back({name, entry});
    offset += std::ssize(tensor.bytes);
  }
  std::string text = to_json({header});
  text.resize((text.size() + 7) / 8 * 8, ' ');  // So that the data starts aligned.
  const std::uint64_t length = text.size();
  require(length <= max_header_bytes, "the header would take {} bytes, and the limit is {}", length,
          max_header_bytes);

  AtomicFile file(path);
  file.write({reinterpret_cast<const char*>(&length), sizeof length});
  file.write(text);
  for (const auto& [name, tensor] : tensors) file.write(tensor.bytes);
  file.commit();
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
    add_piece(fmt::format("{} {} {}", name, tensor.type, fmt::join(tensor.shape, "x")));
    add_piece(tensor.bytes);
  }
  return fmt::format("{:016x}", XXH3_64bits(summary.data(), summary.size()));
}

}  // namespace qflint
