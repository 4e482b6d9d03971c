// Serialisation of state, as for checkpoints. A component lists its fields to an Archive, in one
// function that serves both saving and loading:
//
//   void Noise::visit(const Archive& archive) {
//     archive.number("draws", draws_);
//     archive.array("values", values_);
//   }
//
// Each field is a named tensor. It is checked in both directions, so a loaded file is never
// trusted, and no file is saved that could not be loaded.
#pragma once

#include <cfloat>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace qflint {

/// The safetensors name of a type.
template <class T>
std::string tensor_type() {
  if (sizeof(T) == 1) return "U8";
  // Few readers support the wider unsigned types, so those are stored as signed.
  return std::string(std::is_floating_point_v<T> ? "F" : "I").append(std::to_string(8 * sizeof(T)));
}

class Archive {
 public:
  using Shape = std::vector<std::int64_t>;

  /// Takes a tensor's next bytes when saving, and fills them when loading.
  using Pass = std::function<void(std::span<std::byte>)>;
  using Contents = std::function<void(const Pass&)>;

  /// Where the tensors go to or come from: see archive_file.h.
  class Medium {
   public:
    virtual ~Medium() = default;
    [[nodiscard]] virtual bool loading() const { return false; }
    /// When loading, the size of a tensor in bytes.
    [[nodiscard]] virtual std::uint64_t bytes_of(const std::string& /*name*/) const { return 0; }
    /// When loading, a tensor's type, or an empty string if it is absent.
    [[nodiscard]] virtual std::string type_of(const std::string& /*name*/) const { return ""; }
    virtual void tensor(const std::string& name, const std::string& type, const Shape& shape,
                        const Contents& contents) = 0;
  };

  /// The allowed range of a number. By default a float is finite, and an integer is a count that
  /// can be added to without overflow.
  template <class T>
  struct Bounds {
    double low = std::is_floating_point_v<T> ? -DBL_MAX : 0;
    double high = std::is_floating_point_v<T> ? DBL_MAX : 0x1p53;
  };

  explicit Archive(Medium& medium, std::string prefix = "")
      : medium_(&medium), prefix_(std::move(prefix)) {}

  [[nodiscard]] bool loading() const { return medium_->loading(); }

  /// False if the file being loaded lacks the field, as one from an earlier release may.
  [[nodiscard]] bool has(std::string_view name) const {
    return !loading() || !type_of(name).empty();
  }
  [[nodiscard]] std::string type_of(std::string_view name) const {
    return medium_->type_of(whole(name));
  }

  /// A view of the archive that prefixes every name with `name.`, for a sub-component.
  [[nodiscard]] Archive in(std::string_view name) const {
    return Archive(*medium_, whole(name) + '.');
  }

  /// Refuses the field `name` unless `possible`.
  void expect(bool possible, std::string_view name) const {
    if (!possible) [[unlikely]]
      refuse_field(name, "an impossible value");
  }

  template <class T>
  void check(std::string_view name, std::span<const T> values, Bounds<T> bounds = {}) const {
    if constexpr (sizeof(T) > 1) {  // A byte may be anything.
      for (const T value : values) {
        const auto x = static_cast<double>(value);
        if (!(x >= bounds.low && x <= bounds.high)) [[unlikely]]
          refuse_value(name, x);
      }
    }
  }

  /// A tensor of any size, which `contents` passes a piece at a time. A medium that only lists the
  /// tensors does not call `contents`.
  void stream(std::string_view name, const std::string& type, const Shape& shape,
              const Contents& contents) const {
    medium_->tensor(whole(name), type, shape, contents);
  }

  template <class T>
  void tensor(std::string_view name, std::span<T> values, const Shape& shape,
              Bounds<T> bounds = {}) const {
    stream(name, tensor_type<T>(), shape, [&](const Pass& pass) {
      pass(std::as_writable_bytes(values));
      check<T>(name, values, bounds);
    });
  }

  template <class T>
  void number(std::string_view name, T& value, Bounds<T> bounds = {}) const {
    tensor(name, std::span(&value, 1), {}, bounds);
  }

  void flag(std::string_view name, bool& value) const {
    std::uint8_t byte = value ? 1 : 0;
    number(name, byte);
    value = byte != 0;
  }

  /// A vector or a string of fixed size.
  template <class Values, class T = typename Values::value_type>
  void array(std::string_view name, Values& values, Bounds<T> bounds = {}) const {
    tensor(name, std::span(values), {std::ssize(values)}, bounds);
  }

  /// A vector or a string that is resized to fit when it is loaded.
  template <class Values, class T = typename Values::value_type>
  void list(std::string_view name, Values& values, Bounds<T> bounds = {}) const {
    if (loading()) values.resize(medium_->bytes_of(whole(name)) / sizeof(T));
    array(name, values, bounds);
  }

  /// An optional value, stored as a list of one element or none.
  template <class T>
  void optional(std::string_view name, std::optional<T>& value) const {
    std::vector<T> values;
    if (value && !loading()) values.push_back(*value);
    list(name, values);
    value = values.empty() ? std::nullopt : std::optional(values[0]);
  }

  /// One field of each record, as one tensor, so that the header does not grow with their number.
  template <class Record, class T>
  void column(std::string_view name, std::vector<Record>& records, T Record::*field,
              Bounds<T> bounds = {}) const {
    using Stored = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;
    std::vector<Stored> values(records.size());
    for (std::size_t i = 0; i < records.size(); ++i) values[i] = records[i].*field;
    array(name, values, {bounds.low, bounds.high});
    for (std::size_t i = 0; i < records.size(); ++i) records[i].*field = static_cast<T>(values[i]);
  }

  /// Like `column`, for a field that is a vector or a string. It is stored as two tensors:
  /// `name.sizes`, and `name.values` end to end.
  template <class Record, class Values, class T = typename Values::value_type>
  void ragged(std::string_view name, std::vector<Record>& records, Values Record::*field) const {
    const Archive part = in(name);
    std::vector<std::int64_t> sizes(records.size());
    for (std::size_t i = 0; i < records.size(); ++i) sizes[i] = std::ssize(records[i].*field);
    part.array("sizes", sizes);
    std::int64_t total = 0;
    for (std::size_t i = 0; i < records.size(); ++i) {
      total += sizes[i];
      if (!loading()) continue;
      part.expect(
          static_cast<std::uint64_t>(total) * sizeof(T) <= medium_->bytes_of(part.whole("values")),
          "sizes");
      (records[i].*field).resize(sizes[i]);
    }
    part.stream("values", tensor_type<T>(), {total}, [&](const Pass& pass) {
      for (Record& record : records) {
        pass(std::as_writable_bytes(std::span(record.*field)));
        part.check<T>("values", record.*field);
      }
    });
  }

 private:
  [[nodiscard]] std::string whole(std::string_view name) const {
    return std::string(prefix_).append(name);
  }
  [[noreturn]] void refuse_field(std::string_view name, std::string_view what) const;
  [[noreturn]] void refuse_value(std::string_view name, double value) const;

  Medium* medium_;
  std::string prefix_;
};

}  // namespace qflint
