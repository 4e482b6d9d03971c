#include <algorithm>

#include "kernels/cases/table.h"

namespace qflint::kernels::cases {
namespace {

/// Writes of up to `longest` bytes, some side by side, and listed out of order.
void check_scatter(Trial& trial, int count, int longest, int unit) {
  std::vector<Write> writes;
  std::vector<std::size_t> starts;
  std::size_t end = 0;
  std::uint32_t payload_bytes = 0;
  for (int i = 0; i < count; ++i) {
    const auto bytes = static_cast<std::uint32_t>(unit * (1 + trial.index(longest / unit)));
    starts.push_back(end + static_cast<std::size_t>(unit * trial.index(3)));
    end = starts.back() + bytes;
    writes.push_back({nullptr, payload_bytes, bytes});
    payload_bytes += (bytes + 3) / 4 * 4;
  }

  std::vector<std::uint8_t> expected = trial.bytes(end);
  const std::vector<std::uint8_t> payload = trial.bytes(payload_bytes);
  const auto destination = trial.state("destination", expected);
  for (int i = 0; i < count; ++i) {
    writes[i].destination = reinterpret_cast<std::byte*>(destination.data() + starts[i]);
    std::copy_n(&payload[writes[i].offset], writes[i].bytes, &expected[starts[i]]);
  }
  for (int i = 1; i < count; ++i) std::swap(writes[i], writes[trial.index(i + 1)]);

  const auto source = trial.input("payload", payload, {.alignment = 4});
  trial.run(Scatter{trial.input("writes", writes).data(),
                    reinterpret_cast<const std::byte*>(source.data()), count});
  expect_equal(destination, expected);
}

}  // namespace

void add_scatter(Table& table) {
  for (const auto& size : {std::array{1, 4}, {3, 7056}, {17, 65}, {65, 300}, {1100, 9}}) {
    for (const int unit : {1, 4}) {
      table.add(Scatter::name,
                fmt::format("{} writes of up to {} bytes, in units of {}", size[0], size[1], unit),
                [=](Trial& trial) { check_scatter(trial, size[0], size[1], unit); });
    }
  }
}

}  // namespace qflint::kernels::cases
