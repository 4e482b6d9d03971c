#include "kernels/devices.h"
#include "kernels/eigen/kernels.h"
#include "kernels/flush_denormals.h"
#include "kernels/host.h"

namespace qflint::kernels {
namespace {

class EigenDevice final : public HostDevice {
 public:
  [[nodiscard]] std::string name() const override { return "eigen"; }
  [[nodiscard]] std::string description() const override { return "plain kernels, 1 thread"; }

 private:
  std::size_t prepare(const Operation& /*operation*/) override { return 0; }

  void execute(std::span<const Operation> operations, std::byte* /*workspace*/) override {
    const FlushDenormals flush;
    for (const Operation& operation : operations) {
      std::visit([](const auto& op) { eigen::run(op); }, operation);
    }
  }
};

}  // namespace

std::unique_ptr<Device> open_eigen_device() { return std::make_unique<EigenDevice>(); }

}  // namespace qflint::kernels
