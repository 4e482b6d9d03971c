#include <fmt/core.h>

#include "kernels/devices.h"
#include "kernels/eigen/kernels.h"
#include "kernels/flush_denormals.h"
#include "kernels/host.h"
#include "kernels/simd/instruction_set.h"
#include "kernels/simd/kernels.h"
#include "kernels/simd/patches.h"
#include "kernels/simd/rounding.h"
#include "kernels/simd/waves.h"

namespace qflint::kernels {
namespace {

/// The tuned kernel if there is one, and otherwise the plain one.
template <class Op>
void run_best(const simd::Cores& cores, const Op& op) {
  if constexpr (requires { simd::run(cores, op); }) {
    simd::run(cores, op);
  } else {
    eigen::run(op);
  }
}

void run_in_turn(const simd::Cores& cores, std::span<const Operation> operations) {
  for (const Operation& operation : operations)
    std::visit([&](const auto& op) { run_best(cores, op); }, operation);
}

std::size_t thread_bytes(const Operation& operation) {
  return simd::Cores::whole_lines(
      std::visit([](const auto& op) { return simd::scratch_bytes(op); }, operation));
}

/// A recording for several threads.
class Waves final : public Recording {
 public:
  Waves(const simd::Cores& cores, std::span<const Operation> operations,
        std::shared_ptr<void> workspace)
      : cores_(cores),
        waves_(simd::plan_waves(operations, cores.pool.threads())),
        nodes_(operations.size()),
        workspace_(std::move(workspace)) {
    for (const Operation& operation : operations)
      thread_bytes_ = std::max(thread_bytes_, thread_bytes(operation));
  }

  void launch() override {
    const FlushDenormals flush;
    for (const simd::Wave& wave : waves_) {
      if (wave.size() == 1) {
        run_in_turn(cores_, wave[0]);
        continue;
      }
      cores_.pool.run(static_cast<int>(wave.size()), [&](int branch, int thread) {
        run_in_turn(cores_.only(thread, thread_bytes_), wave[branch]);
      });
    }
  }
  [[nodiscard]] std::size_t nodes() const override { return nodes_; }

 private:
  simd::Cores cores_;
  std::vector<simd::Wave> waves_;
  std::size_t nodes_;
  std::shared_ptr<void> workspace_;
  std::size_t thread_bytes_ = 0;
};

class CpuDevice final : public HostDevice {
 public:
  CpuDevice(int threads, Precision precision) : pool_(threads) {
    if (precision == Precision::bf16) bf16_ = simd::open_bf16(pool_.threads());
  }

  [[nodiscard]] std::string name() const override { return "cpu"; }
  [[nodiscard]] std::string description() const override {
    return fmt::format("{}, {} thread{}", arithmetic(), pool_.threads(),
                       pool_.threads() == 1 ? "" : "s");
  }
  [[nodiscard]] std::string arithmetic() const override {
    return simd::instruction_set() + (rounds() ? ", " + bf16_.words : "");
  }
  [[nodiscard]] Precision precision() const override {
    return rounds() ? Precision::bf16 : Precision::fp32;
  }
  [[nodiscard]] std::string why_fp32() const override { return bf16_.words; }

 private:
  [[nodiscard]] bool rounds() const { return !bf16_.matmuls.empty(); }

  simd::Cores cores(void* workspace) {
    return {pool_, static_cast<std::byte*>(workspace), rounds() ? bf16_.matmuls.data() : nullptr};
  }

  std::size_t prepare(const Operation& operation) override {
    const auto reserve = [&](const auto* op) {
      if (op == nullptr) return;
      for (const auto& matmul : bf16_.matmuls)
        matmul->reserve(simd::Patches::staged_floats(op->layer.shape, op->images));
    };
    reserve(std::get_if<ConvolutionForward>(&operation));
    reserve(std::get_if<ConvolutionBackward>(&operation));
    return pool_.threads() * thread_bytes(operation);
  }

  void execute(std::span<const Operation> operations, std::byte* workspace) override {
    const FlushDenormals flush;
    run_in_turn(cores(workspace), operations);
  }

  std::unique_ptr<Recording> capture(std::vector<Operation> operations,
                                     std::shared_ptr<void> workspace) override {
    if (pool_.threads() == 1) return Device::capture(std::move(operations), std::move(workspace));
    return std::make_unique<Waves>(cores(workspace.get()), operations, workspace);
  }

  simd::ThreadPool pool_;
  simd::Rounding bf16_;
};

}  // namespace

std::unique_ptr<Device> open_cpu_device(int threads, Precision precision) {
  return std::make_unique<CpuDevice>(threads, precision);
}

}  // namespace qflint::kernels
