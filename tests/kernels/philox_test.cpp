#include "kernels/math/philox.h"

#include <gtest/gtest.h>

#include <array>
#include <limits>

namespace qflint::kernels {
namespace {

using Words = std::array<std::uint32_t, 4>;

Words words(RandomBits bits) { return {bits.x, bits.y, bits.z, bits.w}; }

// The known answers that Random123 publishes for philox4x32 with 10 rounds.
TEST(Philox, GivesThePublishedAnswers) {
  EXPECT_EQ(words(philox(0, {})), (Words{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
  EXPECT_EQ(words(philox(~0ULL, {~0U, ~0U, ~0U, ~0U})),
            (Words{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}));
  EXPECT_EQ(words(philox(0x299f31d0'a4093822, {0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344})),
            (Words{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}));
}

TEST(Philox, CountsByIndexStreamAndBothHalvesOfTheDraw) {
  EXPECT_EQ(words(random_bits(9, Stream::sampling, 0x7'0000'0005, 3)),
            words(philox(9, {3, 2, 5, 7})));
}

TEST(Philox, StaysInRangeAtTheExtremes) {
  constexpr int most = std::numeric_limits<int>::max();
  EXPECT_EQ(uniform_index({}, most), 0);
  EXPECT_EQ(uniform_index({~0U, ~0U, 0, 0}, most), most - 1);
  EXPECT_EQ(uniform_index({~0U, ~0U, 0, 0}, 1), 0);
  EXPECT_EQ(uniform_unit(0), 0);
  EXPECT_LT(uniform_unit(~0U), 1);
}

}  // namespace
}  // namespace qflint::kernels
