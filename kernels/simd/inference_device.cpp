#include <type_traits>

#include "kernels/devices.h"
#include "kernels/eigen/kernels.h"
#include "kernels/flush_denormals.h"
#include "kernels/host.h"
#include "kernels/simd/instruction_set.h"
#include "kernels/simd/kernels.h"

namespace qflint::kernels {
namespace {

template <class Op, class... Ops>
constexpr bool is_one_of = (std::is_same_v<Op, Ops> || ...);

template <class Op>
constexpr bool is_tuned =
    is_one_of<Op, ConvolutionForward, DenseForward, LstmForward, ActivationForward,
              LayerNormForward, MaxPoolForward, Add, Rearrange>;
template <class Op>
constexpr bool is_plain =
    is_one_of<Op, ScaleBytes, DuelingForward, FactoredForward, EmbeddingForward, MeanPoolForward>;

class InferenceDevice final : public HostDevice {
 public:
  [[nodiscard]] std::string name() const override { return "inference"; }
  [[nodiscard]] std::string description() const override { return simd::instruction_set(); }

 private:
  std::size_t prepare(const Operation& operation) override {
    return std::visit([this](const auto& op) { return bytes_for(op); }, operation);
  }

  void execute(std::span<const Operation> operations, std::byte* workspace) override {
    const FlushDenormals flush;
    for (const Operation& operation : operations) {
      std::visit([&](const auto& op) { run_forward(op, workspace); }, operation);
    }
  }

  template <class Op>
  std::size_t bytes_for(const Op& op) const {
    if constexpr (is_tuned<Op>) return simd::scratch_bytes(op);
    if constexpr (!is_plain<Op>) lacks(Op::name);
    return 0;
  }

  template <class Op>
  void run_forward(const Op& op, [[maybe_unused]] std::byte* workspace) {
    if constexpr (is_tuned<Op>) simd::run({pool_, workspace}, op);
    if constexpr (is_plain<Op>) eigen::run(op);
  }

  simd::ThreadPool pool_{1};
};

}  // namespace

std::unique_ptr<Device> open_inference_device() { return std::make_unique<InferenceDevice>(); }

}  // namespace qflint::kernels
