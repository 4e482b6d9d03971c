// One run of one case: its random inputs, and arrays that show any stray or missing write.
//
// Every array lies between guard bands. Those, the gaps between strided rows and all outputs start
// as poison: a signalling NaN of the array's own, so that even arithmetic on poison, or a copy of
// another array's, changes the bits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "kernels/cases/reference.h"
#include "kernels/device.h"
#include "kernels/math/philox.h"

namespace qflint::kernels::cases {

struct Layout {
  int columns = 0;            ///< For a Matrix. In an unaligned trial its rows have gaps.
  std::size_t alignment = 1;  ///< What the operation is promised beyond the type's own.
};

/// An array with its guards, and the host's copy of both.
struct Guarded {
  std::string name;
  bool writable;
  std::size_t rows, row_bytes, stride_bytes, offset;
  std::shared_ptr<void> memory;
  std::vector<std::byte> image;

  void read(void* values) const;
};

/// A handle to one of a trial's arrays. An empty one gives a null pointer.
template <class T>
class Array {
 public:
  Array() = default;
  explicit Array(const Guarded* array) : array_(array) {}

  [[nodiscard]] const std::string& name() const { return array_->name; }
  [[nodiscard]] T* data() const {
    if (array_ == nullptr || array_->row_bytes == 0) return nullptr;
    return reinterpret_cast<T*>(static_cast<std::byte*>(array_->memory.get()) + array_->offset);
  }
  [[nodiscard]] Matrix matrix() const {
    if (array_ == nullptr) return {};
    return {data(), static_cast<int>(array_->stride_bytes / sizeof(T))};
  }

  /// As the latest run left them, without the gaps.
  [[nodiscard]] std::vector<T> values() const {
    std::vector<T> result(array_->rows * array_->row_bytes / sizeof(T));
    array_->read(result.data());
    return result;
  }

 private:
  const Guarded* array_ = nullptr;
};

class Trial {
 public:
  struct Manner {
    bool aligned;   ///< To 64 bytes. Otherwise to no more than the operation is promised.
    bool recorded;  ///< Or run at once.
  };

  Trial(Device& device, std::uint64_t seed, Manner manner)
      : device_(device), random_{.seed = seed}, manner_(manner) {}

  [[nodiscard]] Precision precision() const { return device_.precision(); }

  int index(int count) { return random_.index(count); }
  bool chance(double probability) { return random_.uniform() < probability; }
  /// In an aligned trial these lose nothing to the device's precision, so that its matmuls are
  /// held to the same bounds as those in fp32.
  float uniform(double low = -1, double high = 1);
  std::vector<float> floats(std::size_t size, double low = -1, double high = 1);
  std::vector<std::int32_t> indices(std::size_t size, int count);
  std::vector<std::uint8_t> bytes(std::size_t size, int count = 256);
  /// What a layer that ends in `f` might give.
  std::vector<float> activations(std::size_t size, Activation f);
  /// A seed and a counter that both need all of their 64 bits.
  Draw draw();
  /// The bits that element `index` gets from that draw.
  [[nodiscard]] RandomBits drawn_bits(Stream stream, int index) const;

  /// An array that must not change.
  template <class T>
  Array<T> input(const std::string& name, const std::vector<T>& values, Layout layout = {}) {
    return Array<T>(place(name, false, values.data(), values.size(), element<T>, layout));
  }
  /// One that is read and written.
  template <class T>
  Array<T> state(const std::string& name, const std::vector<T>& values, Layout layout = {}) {
    return Array<T>(place(name, true, values.data(), values.size(), element<T>, layout));
  }
  /// One that starts as poison.
  template <class T = float>
  Array<T> output(const std::string& name, std::size_t size, Layout layout = {}) {
    return Array<T>(place(name, true, nullptr, size, element<T>, layout));
  }
  /// One that is poison, and must stay so.
  Array<float> untouched(const std::string& name, std::size_t size) {
    return Array<float>(place(name, false, nullptr, size, element<float>, {}));
  }

  /// Runs the operation, fetches every array, and throws if an input or a guard has changed.
  void run(const Operation& operation);

 private:
  struct Element {
    std::size_t bytes, alignment;
  };
  template <class T>
  static constexpr Element element = {sizeof(T), alignof(T)};

  const Guarded* place(const std::string& name, bool writable, const void* values, std::size_t size,
                       Element type, Layout layout);

  Device& device_;
  Random random_;
  Manner manner_;
  std::deque<Guarded> arrays_;
};

inline void expect(const Array<float>& got, const std::vector<Expected>& expected) {
  const std::vector<float> values = got.values();
  expect(got.name(), {values.begin(), values.end()}, expected);
}

/// One field of each record.
template <class Record, class T>
std::vector<double> field_of(const Array<Record>& records, T Record::*field) {
  std::vector<double> values;
  for (const Record& record : records.values())
    values.push_back(static_cast<double>(record.*field));
  return values;
}

inline void expect_one(const std::string& name, double got, Expected expected) {
  expect(name, {got}, {expected});
}

/// For values that a double holds exactly.
template <class T>
void expect_equal(const Array<T>& got, const std::vector<T>& expected) {
  std::vector<double> values;
  std::vector<Expected> exact;
  values.reserve(expected.size());
  exact.reserve(expected.size());
  for (const T value : got.values()) values.push_back(static_cast<double>(value));
  for (const T value : expected) exact.push_back({static_cast<double>(value)});
  expect(got.name(), values, exact);
}

}  // namespace qflint::kernels::cases
