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

/// A list of operations with fixed arguments, like a CUDA graph. It must not outlive its device.
class Recording {
 public:
  virtual ~Recording() = default;

  /// Queues the operations. It neither waits nor allocates.
  virtual void launch() = 0;

  /// The size of one launch: its operations on a CPU, or its graph nodes on a GPU.
  [[nodiscard]] virtual std::size_t nodes() const = 0;
};

/// One queue of work, which runs in submission order. Use a device from one thread at a time.
class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  /// The name that a user selects it by: "cpu", "eigen", "cuda:0".
  [[nodiscard]] virtual std::string name() const = 0;
  /// What it runs on: "AVX2, 2 threads".
  [[nodiscard]] virtual std::string description() const = 0;
  /// The part of the description that affects results' bits: "AVX2", but not the thread count.
  [[nodiscard]] virtual std::string arithmetic() const { return description(); }
  /// Whether it should be compared with the CPU before an agent relies on it. A GPU's results
  /// depend on its chip and its driver, which the tests may never have seen.
  [[nodiscard]] virtual bool needs_self_check() const { return false; }
  /// Whether one pass over two batches is much cheaper than a pass over each. A backward pass may
  /// then use only the first rows of the preceding forward pass.
  [[nodiscard]] virtual bool wants_large_batches() const { return false; }
  /// False for a task that a user has compiled only for other devices.
  [[nodiscard]] virtual bool can_step(const AnyTask& /*task*/) const { return true; }
  /// The precision to which it may round matmul operands (round to nearest).
  [[nodiscard]] virtual Precision precision() const { return Precision::fp32; }
  /// If it was opened for a lower precision but uses fp32: the reason as a clause, or empty.
  [[nodiscard]] virtual std::string why_fp32() const { return ""; }

  /// Joins the device to a distributed run. Call it before recording anything. `ranks` must outlive
  /// the device.
  virtual void join(Ranks& ranks) { ranks_ = &ranks; }
  /// Null unless it has joined a distributed run.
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

  /// Allocates in advance whatever the operations in `work` need, so that running them later
  /// allocates nothing, with these sizes or with fewer rows.
  void reserve(const std::function<void()>& work);

 protected:
  /// Prepares for an operation, and returns the bytes of workspace that it needs. It is called
  /// before every eager run, so repeat calls must be cheap.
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
  // Each recording shares ownership of the workspace that it was made with, so replacing this with
  // a larger one does not invalidate any recording.
  std::shared_ptr<void> workspace_;
  std::size_t workspace_bytes_ = 0;
};

}  // namespace qflint::kernels
