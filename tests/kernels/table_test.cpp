#include <algorithm>
#include <cmath>
#include <functional>
#include <set>
#include <utility>

#include "kernels/cases/cases.h"
#include "kernels/devices.h"
#include "kernels/host.h"
#include "qflint/error.hpp"
#include "support/devices.h"
#include "support/hashed_device.h"

namespace qflint::kernels {
namespace {

std::vector<std::string> operation_names() {
  return []<class... Operations>(std::type_identity<std::variant<Operations...>>) {
    return std::vector<std::string>{Operations::name...};
  }(std::type_identity<Operation>{});
}

std::vector<Case> cases_of(const std::string& operation) {
  std::vector<Case> cases = all_cases();
  std::erase_if(cases, [&](const Case& c) { return c.operation != operation; });
  return cases;
}

/// Why a case fails, or nothing.
std::string failure(const Case& c, Device& device) {
  try {
    c.run(device);
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

/// A CPU device whose operations go through a hook.
class Hooked final : public HostDevice {
 public:
  explicit Hooked(std::function<void(const Operation&)> hook) : hook_(std::move(hook)) {}
  [[nodiscard]] std::string name() const override { return "hooked"; }
  [[nodiscard]] std::string description() const override { return name(); }

 private:
  std::size_t prepare(const Operation& /*operation*/) override { return 0; }
  void execute(std::span<const Operation> operations, std::byte* /*workspace*/) override {
    std::ranges::for_each(operations, hook_);
  }

  std::function<void(const Operation&)> hook_;
};

/// The test of one operation on one device.
class OperationTest : public testing::TestWithParam<std::tuple<std::string, test::TestDevice>> {};

TEST_P(OperationTest, Passes) {
  const auto& [operation, where] = GetParam();
  const test::SimdTarget target(where.simd_target);
  const std::unique_ptr<Device> device = open_device(where.compute).device;
  for (const Case& c : cases_of(operation)) EXPECT_EQ(failure(c, *device), "") << c.name;
}

INSTANTIATE_TEST_SUITE_P(Table, OperationTest,
                         testing::Combine(testing::ValuesIn(operation_names()),
                                          testing::ValuesIn(test::every_device())),
                         [](const auto& instance) {
                           return std::get<0>(instance.param) + "_" +
                                  std::get<1>(instance.param).label;
                         });

TEST(Table, CoversEveryOperationUnderItsOwnName) {
  const std::unique_ptr<Device> eigen = open_eigen_device();
  for (const std::string& operation : operation_names()) {
    const std::vector<Case> cases = cases_of(operation);
    ASSERT_FALSE(cases.empty()) << operation;
    std::string latest;
    Hooked device([&](const Operation& op) {
      latest = name(op);
      eigen->run(op);
    });
    cases.front().run(device);
    EXPECT_EQ(latest, operation);
  }
}

TEST(Table, NamesEachCaseOnce) {
  std::set<std::string> names;
  for (const Case& c : all_cases()) {
    EXPECT_TRUE(names.insert(c.operation + c.name).second) << c.operation << ": " << c.name;
  }
}

TEST(Table, GivesTheSameBitsOnAnyNumberOfThreads) {
  test::HashedDevice one(1);
  test::HashedDevice two(2);
  test::HashedDevice three(3);
  for (const Case& c : all_cases()) {
    const std::vector<std::size_t> expected = one.hashes_of(c);
    EXPECT_EQ(two.hashes_of(c), expected) << c.operation << ": " << c.name;
    EXPECT_EQ(three.hashes_of(c), expected) << c.operation << ": " << c.name;
  }
}

TEST(Table, CatchesADeviceThatDoesNothing) {
  Hooked idle([](const Operation& /*operation*/) {});
  for (const std::string& operation : operation_names()) {
    const std::vector<Case> cases = cases_of(operation);
    const auto caught =
        std::ranges::count_if(cases, [&](const Case& c) { return !failure(c, idle).empty(); });
    // A few of a tree's entries may happen to change nothing.
    const bool may_be_idle = operation.ends_with("_priorities");
    EXPECT_GE(caught, may_be_idle ? cases.size() / 2 : cases.size()) << operation;
  }
}

/// What the table says of an unaligned dense layer, 3 rows of 17 outputs, after a fault in it.
std::string verdict_on(const std::function<void(const DenseForward&, Matrix)>& fault) {
  const std::unique_ptr<Device> eigen = open_eigen_device();
  Hooked device([&](const Operation& operation) {
    eigen->run(operation);
    const auto& op = std::get<DenseForward>(operation);
    fault(op, op.layers[0].output);
  });
  const std::vector<Case> cases = cases_of(DenseForward::name);
  const auto found = std::ranges::find_if(cases, [](const Case& c) {
    return c.name.starts_with("3 rows of 3-17,") && c.name.ends_with("recorded");
  });
  return found == cases.end() ? "no such case" : failure(*found, device);
}

TEST(Table, CatchesPlantedFaults) {
  const auto expect_caught = [](const char* report, void (*fault)(const DenseForward&, Matrix)) {
    EXPECT_PRED_FORMAT2(testing::IsSubstring, report, verdict_on(fault));
  };
  EXPECT_EQ(verdict_on([](const DenseForward&, Matrix) {}), "");
  expect_caught("output[50] of 51: got nan", [](auto&, Matrix y) { y.row(2)[16] = NAN; });
  expect_caught("output[17] of 51: got", [](auto&, Matrix y) { y.row(1)[0] += 1e-5F; });
  expect_caught("output: a stray write at byte -4", [](auto&, Matrix y) { y.data[-1] = 0; });
  expect_caught("output: a stray write at byte 68", [](auto&, Matrix y) { y.data[17] = 0; });
  expect_caught("output: a stray write", [](auto&, Matrix y) { y.row(3)[40] = 0; });
  expect_caught("output: a stray write", [](auto&, Matrix y) { y.row(2)[17] += 1; });
  expect_caught("output: a stray write", [](auto& op, Matrix y) { y.data[17] = op.input.data[3]; });
  expect_caught("input: a stray write", [](auto& op, Matrix) { op.input.data[0] += 1; });
}

}  // namespace
}  // namespace qflint::kernels
