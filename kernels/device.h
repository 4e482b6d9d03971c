// The narrow interface that agents are written against. It is shaped for a GPU: memory is opaque,
// work is queued, and a sequence of operations can be recorded once and launched many times.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "kernels/operation.h"

namespace qflint::kernels {

/// Operations with their arguments frozen. It must not outlive its device.
class Recording {
 public:
  virtual ~Recording() = default;

  /// Queues the operations. It neither waits nor allocates.
  virtual void launch() = 0;

  /// How many pieces of work one launch is: operations on a CPU, graph nodes on a GPU.
  [[nodiscard]] virtual std::size_t nodes() const = 0;
};

/// One queue of work. Everything happens in the order in which it was asked for. A device serves
/// one thread at a time.
class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  /// As a user would select it: "cpu", "eigen", "cuda:0".
  [[nodiscard]] virtual std::string name() const = 0;
  /// What it runs on: "AVX2, 2 threads".
  [[nodiscard]] virtual std::string description() const = 0;
  /// All that decides the last bits of its results, as threads do not: "AVX2".
  [[nodiscard]] virtual std::string arithmetic() const { return description(); }
  /// Whether it should be compared with the CPU before an agent relies on it. A GPU's results
  /// depend on its chip and its driver, which the tests may never have seen.
  [[nodiscard]] virtual bool needs_self_check() const { return false; }
  /// Whether one pass over two batches costs it much less than a pass over each. A backward pass
  /// may then take just the first rows of the forward pass before it.
  [[nodiscard]] virtual bool wants_large_batches() const { return false; }
  /// False for a task that a user has compiled only for other devices.
  [[nodiscard]] virtual bool can_step(const AnyTask& /*task*/) const { return true; }
  /// What it may round the operands of its matmuls to, to the nearest.
  [[nodiscard]] virtual Precision precision() const { return Precision::fp32; }
  /// If it was opened for a lower precision and does not use it, a clause that may say why.
  [[nodiscard]] virtual std::string why_fp32() const { return ""; }

  /// Makes it one of the devices that these ranks have, before it records anything. They must
  /// outlast it.
  virtual void join(Ranks& ranks) { ranks_ = &ranks; }
  /// Null if it is alone.
  [[nodiscard]] Ranks* ranks() const { return ranks_; }

  /// Zeroed memory, aligned to 64 bytes, or null for 0 bytes. It is released with its last owner,
  /// once queued work is done. If there is no room, the error gives the size that was needed.
  [[nodiscard]] virtual std::shared_ptr<void> allocate(std::size_t bytes) = 0;
  [[nodiscard]] virtual std::size_t available_memory() const = 0;

  /// Queues a copy to the device. `source` may be reused at once.
  virtual void upload(void* destination, const void* source, std::size_t bytes) = 0;
  /// Waits for the queue, and copies from the device.
  virtual void download(void* destination, const void* source, std::size_t bytes) = 0;
  virtual void synchronize() = 0;

  /// Queues an operation, or adds it to the recording that is being made.
  void run(const Operation& operation);

  /// Records the operations that `work` runs, without running them. `work` does nothing else with
  /// the device.
  [[nodiscard]] std::unique_ptr<Recording> record(const std::function<void()>& work);

  /// Takes now whatever the operations in `work` need, so that running them later allocates
  /// nothing, with these sizes or with fewer rows.
  void reserve(const std::function<void()>& work);

 protected:
  /// Gets ready for an operation, and returns the bytes of workspace that it needs. It is called
  /// before every eager run, so it is cheap the second time.
  virtual std::size_t prepare(const Operation& operation) = 0;

  /// Queues prepared operations. They share the workspace, and may assume nothing of its contents.
  virtual void execute(std::span<const Operation> operations, std::byte* workspace) = 0;

  /// By default a recording is the list itself, executed at each launch.
  virtual std::unique_ptr<Recording> capture(std::vector<Operation> operations,
                                             std::shared_ptr<void> workspace);

  /// For `execute`, when the device has no kernel for an operation.
  [[noreturn]] void lacks(const char* operation) const;

 private:
  class OperationList;

  std::vector<Operation> collect(const std::function<void()>& work);
  void make_room(const Operation& operation);

  Ranks* ranks_ = nullptr;
  std::vector<Operation>* collected_ = nullptr;
  // Recordings share the workspace that they were made with, so growing it moves nothing under
  // them.
  std::shared_ptr<void> workspace_;
  std::size_t workspace_bytes_ = 0;
};

}  // namespace qflint::kernels
