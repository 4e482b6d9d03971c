#include <fmt/core.h>

#include "kernels/devices.h"
#include "kernels/eigen/kernels.h"
#include "kernels/flush_denormals.h"
#include "kernels/host.h"
#include "kernels/simd/bf16.h"
#include "kernels/simd/instruction_set.h"
#include "kernels/simd/kernels.h"
#include "kernels/simd/patches.h"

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

template <class Op>
constexpr bool is_convolution =
    std::is_same_v<Op, ConvolutionForward> || std::is_same_v<Op, ConvolutionBackward>;
template <class Op>
constexpr bool may_round =
    is_convolution<Op> || std::is_same_v<Op, DenseForward> || std::is_same_v<Op, DenseBackward>;

class CpuDevice final : public HostDevice {
 public:
  CpuDevice(int threads, Precision precision) : pool_(threads) {
    if (precision == Precision::bf16 && simd::Bf16Products::supported())
      bf16_ = std::make_unique<simd::Bf16Products>(pool_.threads());
  }

  [[nodiscard]] std::string name() const override { return "cpu"; }
  [[nodiscard]] std::string description() const override {
    return fmt::format("{}, {} thread{}", arithmetic(), pool_.threads(),
                       pool_.threads() == 1 ? "" : "s");
  }
  [[nodiscard]] std::string arithmetic() const override {
    return fmt::format("{}{}", simd::instruction_set(), bf16_ ? ", bf16" : "");
  }
  [[nodiscard]] Precision precision() const override {
    return bf16_ ? Precision::bf16 : Precision::fp32;
  }

 private:
  std::size_t prepare(const Operation& operation) override {
    const std::size_t bytes = std::visit([&](const auto& op) { return ready(op); }, operation);
    return pool_.threads() * simd::Cores::whole_lines(bytes);
  }

  template <class Op>
  std::size_t ready(const Op& op) {
    if constexpr (is_convolution<Op>) {
      if (bf16_) bf16_->reserve(simd::Patches::staged_floats(op.layer.shape, op.images));
    }
    return simd::scratch_bytes(op);
  }

  void execute(std::span<const Operation> operations, std::byte* workspace) override {
    const FlushDenormals flush;
    const auto run_one = [&]<class Op>(const Op& op) {
      run_best({pool_, workspace, may_round<Op> ? bf16_.get() : nullptr}, op);
    };
    for (const Operation& operation : operations) std::visit(run_one, operation);
  }

  simd::ThreadPool pool_;
  std::unique_ptr<simd::Bf16Products> bf16_;
};

}  // namespace

std::unique_ptr<Device> open_cpu_device(int threads, Precision precision) {
  return std::make_unique<CpuDevice>(threads, precision);
}

}  // namespace qflint::kernels
