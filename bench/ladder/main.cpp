// Checks each rung of the ladder against the naive one, and prints their speeds as a table.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <limits>
#include <memory>
#include <span>
#include <string_view>

#include "core/require.h"
#include "kernels/devices.h"
#include "kernels/host.h"
#include "kernels/math/philox.h"
#include "kernels/simd/instruction_set.h"
#include "kernels/simd/matmul.h"
#include "ladder/rungs.h"

namespace qflint::ladder {
namespace {

struct Shape {
  int rows, depth, columns;
};

/// A hidden layer of `mlp`, the widest dense layer of `nature`, and a large square.
constexpr std::array<Shape, 3> shapes = {{{64, 64, 64}, {32, 3136, 512}, {512, 512, 512}}};

class Problem {
 public:
  explicit Problem(Shape shape)
      : operands_{shape.rows,
                  shape.depth,
                  shape.columns,
                  take(shape.rows * shape.depth),
                  take(shape.depth * shape.columns),
                  take(shape.rows * shape.columns),
                  take(std::max(shape.depth * 64, kernels::simd::packed_floats))} {}

  [[nodiscard]] std::vector<float> result_of(const Rung& rung) const {
    const std::span c(operands_.c, static_cast<std::size_t>(operands_.rows) * operands_.columns);
    std::ranges::fill(c, std::numeric_limits<float>::quiet_NaN());
    rung.multiply(operands_);
    return {c.begin(), c.end()};
  }

  /// Of the quickest call, since whatever else the machine does can only slow one down.
  [[nodiscard]] double flops_of(const Rung& rung, std::chrono::duration<double> patience) const {
    using Clock = std::chrono::steady_clock;
    auto quickest = std::chrono::duration<double>::max();
    const Clock::time_point first = Clock::now();
    do {
      const Clock::time_point start = Clock::now();
      rung.multiply(operands_);
      quickest = std::min<std::chrono::duration<double>>(quickest, Clock::now() - start);
    } while (Clock::now() - first < patience);
    return 2.0 * operands_.rows * operands_.depth * operands_.columns / quickest.count();
  }

 private:
  /// Small whole numbers, whose sums are exact in any order: so the rungs must agree to the bit.
  float* take(int count) {
    memory_.push_back(kernels::allocate_on_host(count * sizeof(float)));
    auto* values = static_cast<float*>(memory_.back().get());
    std::generate_n(values, count, [&] { return static_cast<float>(random_.index(17) - 8); });
    return values;
  }

  kernels::Random random_;
  std::vector<std::shared_ptr<void>> memory_;
  Operands operands_;
};

void climb(std::chrono::duration<double> patience) {
  const std::vector<Rung> all = rungs();
  std::string heading = "| rung |";
  std::string rule = "|---|";
  std::vector<std::string> cells(all.size());
  for (const Shape& shape : shapes) {
    const std::string name = fmt::format("{} x {} x {}", shape.rows, shape.depth, shape.columns);
    heading += fmt::format(" {} |", name);
    rule += "--:|";
    const Problem problem(shape);
    const std::vector<float> expected = problem.result_of(all.front());
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (problem.result_of(all[i]) != expected) fail("{} is wrong at {}", all[i].name, name);
      cells[i] += fmt::format(" {:.1f} |", problem.flops_of(all[i], patience) / 1e9);
    }
  }
  fmt::print("GFLOP/s for rows x depth x columns, on one core with {} and a peak of {:.0f}:\n\n",
             kernels::simd::instruction_set(), kernels::measure_peak_flops() / 1e9);
  fmt::print("{}\n{}\n", heading, rule);
  for (std::size_t i = 0; i < all.size(); ++i) fmt::print("| `{}` |{}\n", all[i].name, cells[i]);
}

}  // namespace
}  // namespace qflint::ladder

int main(int argc, char** argv) try {
  const bool once = argc == 2 && std::string_view(argv[1]) == "--once";
  qflint::require(argc == 1 || once, "the only argument is --once, for one timing of each matmul");
  qflint::ladder::climb(std::chrono::milliseconds(once ? 0 : 400));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "qflint_ladder: %s\n", error.what());
  return 1;
}
