// Operations are fused only in a recording, so running them one by one gives the answer.
#include <deque>
#include <stdexcept>
#include <utility>
#include <vector>

#include "gpu.h"
#include "kernels/buffer.h"
#include "kernels/math/philox.h"

namespace qflint::test {
namespace {

using namespace kernels;

constexpr int rows = 7;
constexpr int width = 6;

/// Every array is a piece of one buffer of random floats.
class CudaFusion : public GpuTest {
 protected:
  void SetUp() override {
    GpuTest::SetUp();
    if (!IsSkipped()) memory = Buffer<float>(*device, 40'000);
  }

  float* take(int count) {
    if (std::cmp_greater(used + count, memory.size())) throw std::length_error("out of floats");
    return memory.data() + std::exchange(used, used + count);
  }
  Matrix matrix(int columns = width) { return {take(rows * columns), columns}; }

  /// Two layers, from `width` values to `width` values.
  std::span<const DenseLayer> stack(Matrix output, Matrix grad = {}) {
    constexpr int hidden = 40;
    return stacks.emplace_back(std::vector<DenseLayer>{
        {width, hidden, Activation::tanh, take(width * hidden), take(hidden), matrix(hidden),
         matrix(hidden), take(width * hidden), take(hidden)},
        {hidden, width, Activation::identity, take(width * hidden), take(width), output, grad,
         take(width * hidden), take(width)}});
  }
  DenseForward forward(Matrix input, Matrix output) { return {stack(output), input, rows}; }
  DenseBackward backward(Matrix grad, Matrix input_grad) {
    return {.layers = stack(matrix(), grad),
            .input = matrix(),
            .rows = rows,
            .input_grad = input_grad,
            .input_count = width};
  }

  /// Checks that a recording leaves the same bits, and gives its nodes.
  std::size_t nodes_of(const std::vector<Operation>& operations) {
    std::vector<float> start(memory.size());
    Random random;
    for (float& value : start) value = static_cast<float>(random.uniform(-1, 1));
    const auto run_all = [&] {
      for (const Operation& operation : operations) device->run(operation);
    };
    memory.upload(start);
    run_all();
    const std::vector<float> expected = memory.to_vector();
    EXPECT_FALSE(expected == start);

    memory.upload(start);
    const auto recording = device->record(run_all);
    recording->launch();
    EXPECT_TRUE(memory.to_vector() == expected);
    return recording->nodes();
  }

  Buffer<float> memory;
  int used = 0;
  std::deque<std::vector<DenseLayer>> stacks;
};

TEST_F(CudaFusion, StacksGoForwardTogetherUnlessOneTouchesWhatAnotherWrites) {
  const Matrix a = matrix();
  const Matrix b = matrix();
  const Matrix c = matrix();
  EXPECT_EQ(nodes_of({forward(a, b), forward(a, c)}), 1);
  EXPECT_EQ(nodes_of({forward(a, b), forward(b, c)}), 2);
  EXPECT_EQ(nodes_of({forward(a, b), forward(c, a)}), 2);
  EXPECT_EQ(nodes_of({forward(a, c), forward(b, c)}), 2);
  EXPECT_EQ(nodes_of({forward(a, b), forward(a, matrix()), forward(b, c)}), 2);
  EXPECT_EQ(nodes_of({DenseForward{stack(c), a, 3}, forward(a, b)}), 1);
}

TEST_F(CudaFusion, ColumnsOfOneMatrixAreToldApart) {
  const Matrix wide = matrix(3 * width);
  take(3 * width);
  const DenseForward first = forward(matrix(), wide.from(width));
  const auto nodes_reading = [&](Matrix input) {
    return nodes_of({first, forward(input, matrix())});
  };
  EXPECT_EQ(nodes_reading(wide), 1);
  EXPECT_EQ(nodes_reading(wide.from(1)), 2);
  EXPECT_EQ(nodes_reading(wide.from(2 * width - 1)), 2);
  EXPECT_EQ(nodes_reading(wide.from(2 * width)), 1);
  EXPECT_EQ(nodes_reading(wide.from(3 * width + 1)), 2);  // A row further down.
  EXPECT_EQ(nodes_reading({wide.data, width}), 2);
}

TEST_F(CudaFusion, ALaunchHoldsSixteenLayers) {
  std::vector<Operation> nine(9);
  for (Operation& operation : nine) operation = forward(matrix(), matrix());
  EXPECT_EQ(nodes_of(nine), 2);
  nine.pop_back();
  EXPECT_EQ(nodes_of(nine), 1);
}

TEST_F(CudaFusion, StacksGoBackwardTogetherUnlessOneFeedsAnother) {
  const Matrix a = matrix();
  const Matrix b = matrix();
  EXPECT_EQ(nodes_of({backward(a, b), backward(a, matrix())}), 2);
  EXPECT_EQ(nodes_of({backward(a, b), backward(b, matrix())}), 4);
  DenseBackward carry = backward(a, matrix());
  carry.parameter_gradients = false;
  EXPECT_EQ(nodes_of({carry}), 1);
  EXPECT_EQ(nodes_of({carry, backward(a, b)}), 2);
}

TEST_F(CudaFusion, ALossJoinsOnlyTheStackThatItFeeds) {
  Buffer<std::int32_t> actions(*device, rows);
  actions.upload(std::vector<std::int32_t>{5, 0, 1, 3, 3, 2, 4});
  const Buffer<LossStatistics> statistics(*device, 1);
  const Matrix grad = matrix();
  const TdLoss loss = {rows,
                       width,
                       matrix().data,
                       matrix().data,
                       matrix().data,
                       nullptr,
                       actions.data(),
                       take(rows),
                       take(rows),
                       take(rows),
                       Loss::huber,
                       -10,
                       10,
                       take(rows),
                       grad.data,
                       statistics.data()};
  EXPECT_EQ(nodes_of({loss, backward(grad, matrix())}), 2);
  const LossStatistics fused = statistics.get();
  EXPECT_NEAR(fused.loss_sum, 2 * fused.loss, 1e-6);

  EXPECT_EQ(nodes_of({loss, backward(matrix(), matrix())}), 3);
  EXPECT_NEAR(fused.loss, statistics.get().loss, 1e-6);
  EXPECT_NEAR(fused.q, statistics.get().q, 1e-6);
  EXPECT_NEAR(fused.td_error, statistics.get().td_error, 1e-6);
}

TEST_F(CudaFusion, WideLayersShareTheirLaunchesToo) {
  const auto wide = [&](Matrix input, int hidden) {
    return DenseForward{
        stacks.emplace_back(std::vector<DenseLayer>{
            {width, hidden, Activation::tanh, take(width * hidden), take(hidden), matrix(hidden)}}),
        input, rows};
  };
  const Matrix a = matrix();
  EXPECT_EQ(nodes_of({wide(a, 1025), forward(a, matrix()), wide(a, 1100)}), 2);
}

using CudaBranches = CudaFusion;

/// Operations on a few matrices, of which some are columns of one, so that many collide.
TEST_F(CudaBranches, KeepTheOrderOfWhateverCollides) {
  const Matrix wide = matrix(2 * width);
  const std::vector<Matrix> pool = {wide,     wide.from(width), matrix(), matrix(),
                                    matrix(), matrix(),         matrix(), matrix()};
  const auto layers = stack(pool[2]);
  const Buffer<std::uint64_t> counter(*device, 1);
  Random random;
  for (int program = 0; program < 40; ++program) {
    std::vector<Operation> operations;
    for (int i = 0; i < 14; ++i) {
      const auto any = [&] { return pool[random.index(static_cast<int>(pool.size()))]; };
      const int kind = random.index(12);
      if (kind == 0) operations.emplace_back(Tick{counter.data()});
      if (kind == 1) operations.emplace_back(DenseForward{layers, any(), rows});
      if (kind > 1)
        operations.emplace_back(Add{Activation::tanh, rows, width, any(), any(), any()});
    }
    EXPECT_EQ(nodes_of(operations), operations.size());
  }
}

TEST_F(CudaFusion, ASampleSeesTheTickThatItJoins) {
  Buffer<std::uint64_t> counter(*device, 1);
  Buffer<std::int32_t> usable(*device, 3);
  usable.upload(std::vector<std::int32_t>{10, 20, 30});
  Buffer<SlotList> list(*device, 1);
  list.set({3, 0, 0, 0});
  const Buffer<std::int32_t> slots(*device, 300);
  const SampleUniform sample = {{1, counter.data()}, usable.data(), list.data(), slots.data(), 300};
  const auto recording = device->record([&] {
    device->run(Tick{counter.data()});
    device->run(sample);
  });
  EXPECT_EQ(recording->nodes(), 1);
  recording->launch();
  const std::vector<std::int32_t> fused = slots.to_vector();
  EXPECT_EQ(counter.get(), 1);
  device->run(sample);
  EXPECT_EQ(slots.to_vector(), fused);
}

}  // namespace
}  // namespace qflint::test
