#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "kernels/device.h"
#include "kernels/math/philox.h"

namespace qflint::kernels::bench {

/// What one operation needs, kept until its benchmark ends.
class Arena {
 public:
  explicit Arena(Device& device) : device_(device) {}

  template <class T = float>
  T* zeros(std::size_t size) {
    return static_cast<T*>(memory_.emplace_back(device_.allocate(size * sizeof(T))).get());
  }

  template <class T>
  T* put(const std::vector<T>& values) {
    T* data = zeros<T>(values.size());
    device_.upload(data, values.data(), values.size() * sizeof(T));
    return data;
  }

  /// Uniform in [low, high).
  template <class T = float>
  T* uniform(std::size_t size, double low = -1, double high = 1) {
    std::vector<T> values(size);
    for (T& value : values) value = static_cast<T>(random.uniform(low, high));
    return put(values);
  }

  /// Queues an operation that is not timed.
  void prepare(const Operation& operation) { device_.run(operation); }

  Random random;
  std::vector<DenseLayer> layers;

 private:
  Device& device_;
  std::vector<std::shared_ptr<void>> memory_;
};

/// What is timed, and how much it does.
struct Work {
  std::vector<Operation> operations;
  double flops = 0;  ///< Nominal: a kernel that skips known zeros can beat the machine's peak.
  double bytes = 0;  ///< Read and written.
  double items = 0;
};

/// Registers `name`/DEVICE for each device.
void add(const std::string& name, const std::function<Work(Arena&)>& make);

void add_networks();
void add_learning();
void add_actor_critic();
void add_replay();
void add_text();

}  // namespace qflint::kernels::bench
