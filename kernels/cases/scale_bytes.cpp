#include "kernels/cases/table.h"

namespace qflint::kernels::cases {

void add_scale_bytes(Table& table) {
  for (const std::size_t size : array_sizes) {
    table.add(ScaleBytes::name, fmt::format("{} bytes", size), [=](Trial& trial) {
      const auto input = trial.input("input", trial.bytes(size));
      const auto output = trial.output("output", size);
      trial.run(ScaleBytes{input.data(), output.data(), size});

      std::vector<Expected> expected;
      for (const std::uint8_t byte : input.values()) expected.push_back(within(2, byte / 255.0));
      expect(output, expected);

      const auto whole = trial.output("whole", size);
      trial.run(ScaleBytes{input.data(), whole.data(), size, 1});
      expected.clear();
      for (const std::uint8_t byte : input.values()) expected.push_back({1.0 * byte});
      expect(whole, expected);
    });
  }
}

}  // namespace qflint::kernels::cases
