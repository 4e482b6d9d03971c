// Device arrays for small tests that are written out in full.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <vector>

#include "support/devices.h"

namespace qflint::test {

class KernelTest : public DeviceTest {
 protected:
  /// A copy on the device, which lasts as long as the test.
  template <class T = float>
  T* put(const std::vector<T>& values) {
    void* data = memory_.emplace_back(device().allocate(values.size() * sizeof(T))).get();
    device().upload(data, values.data(), values.size() * sizeof(T));
    return static_cast<T*>(data);
  }

  template <class T = float>
  T* zeros(std::size_t size) {
    return put(std::vector<T>(size));
  }

  template <class T>
  std::vector<T> get(const T* data, std::size_t size) {
    std::vector<T> values(size);
    device().download(values.data(), data, size * sizeof(T));
    return values;
  }

 private:
  std::vector<std::shared_ptr<void>> memory_;
};

/// Equal to within a few roundings of each expected value.
inline testing::AssertionResult near(const std::vector<float>& got,
                                     const std::vector<double>& expected) {
  const auto close = [](double a, double b) { return std::abs(a - b) <= 1e-6 * std::abs(b); };
  if (std::ranges::equal(got, expected, close)) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << testing::PrintToString(got) << " is not " << testing::PrintToString(expected);
}

}  // namespace qflint::test

#define QFLINT_KERNEL_SUITE(Suite, Fixture) \
  QFLINT_ON_DEVICES(Suite, Fixture, ::qflint::test::every_device())
