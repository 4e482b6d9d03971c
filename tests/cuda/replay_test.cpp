// A DQN update written out as operations, so that it can be run both eagerly and as a graph.
#include <array>
#include <vector>

#include "gpu.h"
#include "kernels/buffer.h"
#include "kernels/math/philox.h"

namespace qflint::kernels {
namespace {

constexpr int inputs = 5;
constexpr int hidden = 300;  // Too wide to fuse, so that a matmul with split sums is in the graph.
constexpr int actions = 3;
constexpr int rows = 6;
constexpr int slots = 64;
constexpr int head = (inputs + 1) * hidden;
constexpr int parameters = head + (hidden + 1) * actions;

class BareUpdate {
 public:
  explicit BareUpdate(Device& device) : device_(device) {
    Random random;
    const auto fill = [&](auto& buffer, auto make) {
      std::vector<decltype(make())> values(buffer.size());
      for (auto& value : values) value = make();
      buffer.upload(values);
    };
    for (Buffer<float>* buffer : {&online_, &target_, &frames_, &rewards_}) {
      fill(*buffer, [&] { return static_cast<float>(random.uniform(-0.3, 0.3)); });
    }
    fill(choices_, [&] { return static_cast<std::uint32_t>(random.index(actions)); });
    fill(usable_, [&] { return random.index(slots); });
    fill(info_, [] { return SlotInfo{.ticket = 1, .age = 0, .ahead = 1}; });
  }

  void set(const AdamControls& controls, int replay_size) {
    controls_.set(controls);
    list_.set({replay_size, 0, 0, 0});
  }

  void update() {
    const ReplayView replay = {slots,
                               inputs * sizeof(float),
                               1,
                               1,
                               0,
                               bytes(frames_),
                               choices_.data(),
                               rewards_.data(),
                               terminated_.data(),
                               nullptr,
                               info_.data(),
                               nullptr};
    const auto* taken = reinterpret_cast<const std::int32_t*>(taken_.data());
    device_.run(Tick{step_.data()});
    device_.run(
        SampleUniform{{7, step_.data()}, usable_.data(), list_.data(), sampled_.data(), rows});
    device_.run(Gather{{replay, sampled_.data(), rows, 1},
                       1,
                       0.9F,
                       bytes(x_),
                       bytes(next_x_),
                       taken_.data(),
                       returns_.data(),
                       discounts_.data(),
                       nullptr,
                       tickets_.data()});
    device_.run(DenseForward{target_layers_, {next_x_.data(), inputs}, rows});
    device_.run(DenseForward{online_layers_, {x_.data(), inputs}, rows});
    device_.run(TdLoss{rows, actions, q_.data(), next_q_.data(), next_q_.data(), nullptr, taken,
                       returns_.data(), discounts_.data(), nullptr, Loss::huber, -10, 10,
                       td_errors_.data(), q_grad_.data(), nullptr});
    device_.run(DenseBackward{online_layers_, {x_.data(), inputs}, rows});
    device_.run(ClipGradient{gradients_.data(), parameters, 0.5F, scale_.data()});
    device_.run(Adam{online_.data(), gradients_.data(), m_.data(), v_.data(), target_.data(),
                     parameters, 0.9, 0.999, 1e-8F, step_.data(), controls_.data(), scale_.data()});
  }

  [[nodiscard]] std::vector<float> online() const { return online_.to_vector(); }
  [[nodiscard]] std::vector<float> target() const { return target_.to_vector(); }
  [[nodiscard]] std::vector<std::int32_t> sampled() const { return sampled_.to_vector(); }

 private:
  static std::byte* bytes(const Buffer<float>& buffer) {
    return reinterpret_cast<std::byte*>(buffer.data());
  }

  std::array<DenseLayer, 2> layers(float* p, float* q) {
    float* g = gradients_.data();
    constexpr int bias = inputs * hidden;
    constexpr int head_bias = head + hidden * actions;
    return {DenseLayer{inputs,
                       hidden,
                       Activation::tanh,
                       p,
                       p + bias,
                       {h_.data(), hidden},
                       {h_grad_.data(), hidden},
                       g,
                       g + bias},
            DenseLayer{hidden,
                       actions,
                       Activation::identity,
                       p + head,
                       p + head_bias,
                       {q, actions},
                       {q_grad_.data(), actions},
                       g + head,
                       g + head_bias}};
  }

  Device& device_;
  Buffer<float> online_{device_, parameters}, target_{device_, parameters};
  Buffer<float> gradients_{device_, parameters}, m_{device_, parameters}, v_{device_, parameters};
  Buffer<float> frames_{device_, slots*inputs}, rewards_{device_, slots}, scale_{device_, 1};
  Buffer<float> x_{device_, rows*inputs}, next_x_{device_, rows*inputs};
  Buffer<float> h_{device_, rows*hidden}, h_grad_{device_, rows*hidden};
  Buffer<float> q_{device_, rows*actions}, next_q_{device_, rows*actions};
  Buffer<float> q_grad_{device_, rows*actions}, td_errors_{device_, rows};
  Buffer<float> returns_{device_, rows}, discounts_{device_, rows};
  Buffer<std::uint32_t> choices_{device_, slots}, taken_{device_, rows}, tickets_{device_, rows};
  Buffer<std::int32_t> usable_{device_, slots}, sampled_{device_, rows};
  Buffer<SlotList> list_{device_, 1};
  Buffer<std::uint8_t> terminated_{device_, slots};
  Buffer<SlotInfo> info_{device_, slots};
  Buffer<std::uint64_t> step_{device_, 1};
  Buffer<AdamControls> controls_{device_, 1};
  std::array<DenseLayer, 2> online_layers_ = layers(online_.data(), q_.data());
  std::array<DenseLayer, 2> target_layers_ = layers(target_.data(), next_q_.data());
};

using CudaGraph = test::GpuTest;

TEST_F(CudaGraph, ReplayEqualsEagerExecutionWhileTheSchedulesChange) {
  BareUpdate eager(*device);
  BareUpdate replayed(*device);
  const std::unique_ptr<Recording> graph = device->record([&] { replayed.update(); });

  for (int step = 1; step <= 12; ++step) {
    const AdamControls controls = {.learning_rate = step == 5 ? 0 : 0.01F / step,
                                   .tau = step <= 6 ? 1 : 0.25F,
                                   .target_every = step <= 6 ? 3U : 2U};
    const std::vector<float> online_before = replayed.online();
    const std::vector<float> target_before = replayed.target();
    eager.set(controls, step * step / 3 + 1);
    replayed.set(controls, step * step / 3 + 1);
    eager.update();
    graph->launch();

    SCOPED_TRACE(step);
    ASSERT_EQ(replayed.sampled(), eager.sampled());
    ASSERT_TRUE(replayed.online() == eager.online());
    ASSERT_TRUE(replayed.target() == eager.target());
    // Both follow the schedules, and do not merely agree.
    EXPECT_EQ(replayed.online() != online_before, controls.learning_rate != 0);
    EXPECT_EQ(replayed.target() != target_before, step % controls.target_every == 0);
  }
}

}  // namespace
}  // namespace qflint::kernels
