// Policies that were trained on other systems. tests/fixtures/platforms says how they were made.
#include <sstream>

#include "support/toy_env.h"

namespace qflint::test {
namespace {

TEST(Platforms, APolicyActsAsItDidWhereItWasTrained) {
  for (const std::string platform : {"linux", "windows", "web"}) {
    const std::string stem = QFLINT_FIXTURES "/platforms/" + platform;
    Policy policy = Policy::load(stem + ".safetensors");
    std::string table = contents(stem + ".csv");
    std::ranges::replace(table, ',', ' ');
    std::istringstream rows(table.substr(table.find('\n')));
    int count = 0;
    float action = 0;
    for (std::array<float, 3> seen = {}; rows >> seen[0] >> seen[1] >> seen[2] >> action; ++count) {
      EXPECT_NEAR(policy.act(seen).values[0], action, 1e-5) << platform << ", row " << count;
    }
    EXPECT_EQ(count, 60);
  }
}

}  // namespace
}  // namespace qflint::test
