// The tuned int8 kernels, under each instruction set, beside the plain ones.
#include "kernels/ops/quantised.h"

#include <random>

#include "nn/quantised_network.h"
#include "nn/weights.h"
#include "support/devices.h"

namespace qflint::test {
namespace {

QFLINT_ON_DEVICES(Quantised, DeviceTest, instruction_sets());

constexpr float guard = 12345;

/// Runs both versions of `op`, each into an output with a guard band after it.
template <class Op, class Tuned>
void compare(Op op, std::size_t outputs, const Tuned& tuned) {
  std::vector<float> plain(outputs + 16, guard);
  std::vector<float> fast = plain;
  op.output = plain.data();
  kernels::eigen::run(op);
  op.output = fast.data();
  tuned(op);
  for (std::size_t i = 0; i < plain.size(); ++i) ASSERT_NEAR(fast[i], plain[i], 1e-5) << i;
}

void run_convolution(const kernels::QuantisedConvolution& op) {
  std::vector<std::byte> scratch(kernels::simd::scratch_bytes_for(op), std::byte{0xFF});
  kernels::simd::run(op, scratch.data());
}

/// With whatever AMX this processor has, with none, and with its model.
void compare_convolutions(kernels::QuantisedConvolution op) {
  for (const kernels::Amx amx : {op.weights.amx, kernels::Amx::absent, kernels::Amx::model}) {
    op.weights.amx = amx;
    compare(op, std::size_t{1} * op.shape.output_pixels() * op.shape.filters, run_convolution);
  }
}

/// One layer on an input, with every weight the same if one is given.
struct Rounded {
  Rounded(const ValueShape& input, const Layer& layer, std::optional<float> weight = {})
      : id(network.add("layer", layer, {network.add_input("x", input)}, "")),
        weights(network,
                weight ? std::vector(network.size(), *weight) : initial_weights(network, 0)) {}

  [[nodiscard]] kernels::QuantisedWeights view() const { return *weights.rounded(id); }
  [[nodiscard]] kernels::ConvolutionShape window() const {
    return std::get<layers::Conv2d>(network[id].layer).shape;
  }

  Network network;
  ValueId id;
  QuantisedNetwork weights;
};

TEST_P(Quantised, DenseMatchesThePlainVersion) {
  std::mt19937 random(0);
  for (const int outputs : {1, 7, 16, 33, 130, 400}) {
    for (const Activation f : {Activation::identity, Activation::relu, Activation::tanh,
                               Activation::elu, Activation::leaky_relu}) {
      std::vector<float> input(1 + random() % 200);
      for (float& x : input) x = random() % 2 * (random() % 100 / 50.0F - 1);
      const int inputs = static_cast<int>(input.size());
      const Rounded rounded({.width = inputs}, layers::Dense{{}, outputs});
      compare(kernels::QuantisedDense{inputs, outputs, f, rounded.view(), input.data(), nullptr},
              outputs, [](const auto& op) { kernels::simd::run(op); });
    }
  }
}

TEST_P(Quantised, DenseReadsEveryInputOnEitherSideOfALoneZero) {
  std::mt19937 random(0);
  for (const int inputs : {64, 192, 300}) {
    const Rounded rounded({.width = inputs}, layers::Dense{{}, 70});
    for (const int zero : {0, 63, 64, 150, 191, 299, 300}) {
      std::vector<float> input(inputs);
      for (float& x : input) x = random() % 100 / 50.0F - 0.99F;
      if (zero < inputs) input[zero] = 0;
      compare(kernels::QuantisedDense{inputs, 70, Activation::relu, rounded.view(), input.data(),
                                      nullptr},
              70, [](const auto& op) { kernels::simd::run(op); });
    }
  }
}

TEST_P(Quantised, ConvolutionMatchesThePlainVersion) {
  std::mt19937 random(0);
  const auto up_to = [&](int most) { return 1 + static_cast<int>(random() % most); };
  for (int trial = 0; trial < 36; ++trial) {
    const ElementType type = trial % 3 == 0 ? ElementType::uint8 : ElementType::float32;
    const ValueShape input = {type, true, up_to(2), 3 + up_to(3), 3 + up_to(20), up_to(5)};
    Convolution layer = {
        up_to(trial % 4 == 0 ? 120 : 20), {up_to(3), up_to(4)}, {up_to(2), up_to(3)}};
    if (trial % 2 == 0) layer.pad = {up_to(3) - 1, up_to(3) - 1, up_to(3) - 1, up_to(3) - 1};
    const Rounded rounded(input, layers::Conv2d{{}, layer});
    std::vector<std::uint8_t> bytes(input.size());
    std::vector<float> values(input.size());
    for (std::uint8_t& byte : bytes) byte = random() % 256;
    for (float& x : values) x = random() % 1000 / 500.0F - (trial % 3 == 1 ? 0.7F : 0);

    const void* data =
        type == ElementType::uint8 ? static_cast<void*>(bytes.data()) : values.data();
    SCOPED_TRACE(trial);
    compare_convolutions({rounded.window(), static_cast<Activation>(up_to(5) - 1), rounded.view(),
                          data, type, nullptr});
  }
}

/// These are large enough for a processor's own AMX.
TEST_P(Quantised, ConvolutionMatchesThePlainVersionOverSeveralTiles) {
  std::mt19937 random(0);
  for (const auto& [planes, channels, filters] : {std::array{1, 33, 48}, {4, 3, 17}}) {
    const ValueShape input = {ElementType::uint8, true, planes, 9, 11, channels};
    const Rounded rounded(input, layers::Conv2d{{}, {filters, {3}}});
    std::vector<std::uint8_t> bytes(input.size());
    for (std::uint8_t& byte : bytes) byte = random() % 256;
    compare_convolutions({rounded.window(), Activation::identity, rounded.view(), bytes.data(),
                          input.type, nullptr});
  }
}

TEST_P(Quantised, ConvolutionNeitherSaturatesNorHidesANan) {
  const Rounded rounded({.image = true, .channels = 64}, layers::Conv2d{{}, {1, {1}}}, -127);
  std::vector<float> input(64, 127);
  float output = 0;
  const kernels::QuantisedConvolution op = {rounded.window(), Activation::identity, rounded.view(),
                                            input.data(),     ElementType::float32, &output};
  run_convolution(op);
  EXPECT_EQ(output, -64 * 127 * 127 - 127);
  input[9] = NAN;
  run_convolution(op);
  EXPECT_TRUE(std::isnan(output));
}

}  // namespace
}  // namespace qflint::test
