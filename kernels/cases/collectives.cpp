// A device by itself is the only rank. The tests that run under mpirun have several.
#include "kernels/cases/table.h"

namespace qflint::kernels::cases {

void add_collectives(Table& table) {
  for (const int size : {1, 17, 1031}) {
    table.add(AllReduce::name, fmt::format("{} values of one rank", size), [=](Trial& trial) {
      const std::vector<float> values = trial.floats(size);
      const auto output = trial.output("output", size);
      trial.run(
          AllReduce{nullptr, trial.input("input", values).data(), output.data(), values.size()});
      expect_equal(output, values);
    });
    table.add(AllGather::name, fmt::format("{} bytes of one rank", size), [=](Trial& trial) {
      const std::vector<std::uint8_t> bytes = trial.bytes(size);
      const auto output = trial.output<std::uint8_t>("output", size);
      trial.run(
          AllGather{nullptr, "", trial.input("input", bytes).data(), output.data(), bytes.size()});
      expect_equal(output, bytes);
    });
  }
}

}  // namespace qflint::kernels::cases
