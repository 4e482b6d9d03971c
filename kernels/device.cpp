#include "kernels/device.h"

#include <utility>

#include "core/require.h"

namespace qflint::kernels {

const char* name(const Operation& operation) {
  return std::visit([](const auto& op) { return op.name; }, operation);
}

class Device::OperationList final : public Recording {
 public:
  OperationList(Device& device, std::vector<Operation> operations, std::shared_ptr<void> workspace)
      : device_(device), operations_(std::move(operations)), workspace_(std::move(workspace)) {}

  void launch() override {
    device_.execute(operations_, static_cast<std::byte*>(workspace_.get()));
  }
  [[nodiscard]] std::size_t nodes() const override { return operations_.size(); }

 private:
  Device& device_;
  std::vector<Operation> operations_;
  std::shared_ptr<void> workspace_;
};

void Device::run(const Operation& operation) {
  if (collected_ != nullptr) {
    collected_->push_back(operation);
    return;
  }
  make_room(operation);
  execute({&operation, 1}, static_cast<std::byte*>(workspace_.get()));
}

std::unique_ptr<Recording> Device::record(const std::function<void()>& work) {
  std::vector<Operation> operations = collect(work);
  if (operations.empty()) return Device::capture({}, nullptr);  // An empty list needs no graph.
  return capture(std::move(operations), workspace_);
}

void Device::reserve(const std::function<void()>& work) { collect(work); }

std::unique_ptr<Recording> Device::capture(std::vector<Operation> operations,
                                           std::shared_ptr<void> workspace) {
  return std::make_unique<OperationList>(*this, std::move(operations), std::move(workspace));
}

void Device::lacks(const char* operation) const {
  fail("the device {} has no kernel for the operation {}", name(), operation);
}

std::vector<Operation> Device::collect(const std::function<void()>& work) {
  if (collected_ != nullptr) fail("recordings cannot be nested");
  std::vector<Operation> operations;
  collected_ = &operations;
  try {
    work();
  } catch (...) {
    collected_ = nullptr;
    throw;
  }
  collected_ = nullptr;
  for (const Operation& operation : operations) make_room(operation);
  return operations;
}

void Device::make_room(const Operation& operation) {
  const std::size_t bytes = prepare(operation);
  if (bytes <= workspace_bytes_) return;
  workspace_ = allocate(bytes);
  workspace_bytes_ = bytes;
}

}  // namespace qflint::kernels
