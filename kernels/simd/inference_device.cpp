#include <algorithm>
#include <cstring>
#include <type_traits>

#include "core/require.h"
#include "kernels/devices.h"
#include "kernels/eigen/kernels.h"
#include "kernels/flush_denormals.h"
#include "kernels/host.h"
#include "kernels/simd/instruction_set.h"
#include "kernels/simd/kernels.h"

namespace qflint::kernels {
namespace {

/// Calls visit(op) if the operation is one of these. std::visit would make code for all the others.
template <class... Ops, class Visit>
bool visit_among(const Operation& operation, const Visit& visit) {
  return (
      (std::holds_alternative<Ops>(operation) && (visit(*std::get_if<Ops>(&operation)), true)) ||
      ...);
}

template <class Visit>
bool visit_tuned(const Operation& operation, const Visit& visit) {
  return visit_among<DenseForward, ConvolutionForward, RecurrentForward, ActivationForward,
                     LayerNormForward, MaxPoolForward, Add, Rearrange, ExpectedValues>(operation,
                                                                                       visit);
}

template <class Visit>
bool visit_plain(const Operation& operation, const Visit& visit) {
  return visit_among<ScaleBytes, DuelingForward, FactoredForward, EmbeddingForward, MeanPoolForward,
                     RescaleForward>(operation, visit);
}

class InferenceDevice final : public HostDevice {
 public:
  [[nodiscard]] std::string name() const override { return "inference"; }
  [[nodiscard]] std::string description() const override { return simd::instruction_set(); }

 private:
  std::size_t prepare(const Operation& operation) override {
    std::size_t bytes = 0;
    if (!visit_tuned(operation, [&](const auto& op) { bytes = simd::scratch_bytes(op); }) &&
        !visit_plain(operation, [](const auto& /*op*/) {})) {
      fail("a policy has no kernel for operation {} of kernels/operation.h", operation.index());
    }
    most_bytes_ = std::max(most_bytes_, bytes);
    return bytes;
  }

  void execute(std::span<const Operation> operations, std::byte* workspace) override {
    // Touch every page first: which ones a kernel uses can depend on its data, and acting must
    // never wait for a page fault.
    if (touched_bytes_ < most_bytes_) std::memset(workspace, 0, touched_bytes_ = most_bytes_);
    const FlushDenormals flush;
    for (const Operation& operation : operations) {
      if (visit_tuned(operation, [&](const auto& op) { simd::run({pool_, workspace}, op); }))
        continue;
      visit_plain(operation, [](const auto& op) { eigen::run(op); });
    }
  }

  simd::ThreadPool pool_{1};
  std::size_t most_bytes_ = 0;
  std::size_t touched_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Device> open_inference_device() { return std::make_unique<InferenceDevice>(); }

}  // namespace qflint::kernels
