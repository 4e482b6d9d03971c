// Which operations of a recording share a wave. None of them is run.
#include "kernels/simd/waves.h"

#include <gmock/gmock.h>

#include <deque>

namespace qflint::kernels::simd {
namespace {

class Waves : public testing::Test {
 protected:
  /// A square layer, from one numbered matrix to another.
  void add(int from, int to, int rows = most_rows) {
    const DenseLayer& layer = layers_.emplace_back(
        DenseLayer{width, width, Activation::relu, nullptr, nullptr, matrix(to)});
    operations.emplace_back(DenseForward{{&layer, 1}, matrix(from), rows});
  }

  /// The matrices that each branch writes: "1 2|3, 4" is two waves, and the first has two branches.
  [[nodiscard]] std::string plan(int threads) {
    std::string text;
    for (const Wave& wave : plan_waves(operations, threads)) {
      for (const std::vector<Operation>& branch : wave) {
        for (const Operation& operation : branch) {
          const auto* op = std::get_if<DenseForward>(&operation);
          text += op != nullptr
                      ? std::to_string((op->layers[0].output.data - memory_.data()) / size)
                      : "*";
          text += &operation != &branch.back() ? " " : &branch != &wave.back() ? "|" : ", ";
        }
      }
    }
    return text.substr(0, text.size() - 2);
  }

  std::vector<Operation> operations;

 private:
  static constexpr int width = 128;
  static constexpr int most_rows = 128;
  static constexpr std::ptrdiff_t size = std::ptrdiff_t{most_rows} * width;

  Matrix matrix(int index) { return {memory_.data() + index * size, width}; }

  std::vector<float> memory_ = std::vector<float>(8 * size);
  std::deque<DenseLayer> layers_;
};

TEST_F(Waves, RunChainsThatShareOnlyAnInputSideBySide) {
  for (const auto& [from, to] : {std::pair{0, 1}, {0, 3}, {1, 2}, {3, 4}, {0, 5}, {5, 6}})
    add(from, to);
  EXPECT_EQ(plan(2), "1 2|3 4, 5 6");
  EXPECT_EQ(plan(3), "1 2|3 4|5 6");
  EXPECT_EQ(plan(8), "1 2 3 4 5 6");  // Each operation can use more threads by itself.
}

TEST_F(Waves, KeepTheOrderOfWhateverCollides) {
  add(0, 1);
  add(2, 3);
  add(1, 2);  // It joins the two before it.
  EXPECT_EQ(plan(2), "1 3 2");
}

TEST_F(Waves, StopAtAnOperationThatMayTouchAnything) {
  add(0, 1);
  operations.emplace_back(Tick{nullptr});
  add(0, 2);
  add(0, 3);
  EXPECT_EQ(plan(2), "1 *, 2|3");
}

TEST_F(Waves, LeaveOutWorkThatIsSmallOrUneven) {
  add(0, 1);
  add(0, 2, 40);
  add(0, 3, 4);
  add(0, 4, 4);
  EXPECT_EQ(plan(2), "1 2 3 4");
}

}  // namespace
}  // namespace qflint::kernels::simd
