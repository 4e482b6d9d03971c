// Whole graphs beside PyTorch, in values and in gradients: see tests/oracles/torch_graphs.py.
#include "nn/pass.h"

#include <cstring>

#include "io/json.h"
#include "kernels/devices.h"
#include "nn/architecture.h"
#include "nn/weights.h"
#include "policy/model.h"
#include "support/kernel_test.h"
#include "support/parity.h"
#include "support/toy_env.h"

namespace qflint::test {
namespace {

constexpr int rows = 19;

class Graphs : public KernelTest {
 protected:
  void check(const std::string& name) {
    SCOPED_TRACE(name);
    const std::string bytes =
        contents(fmt::format(QFLINT_FIXTURES "/torch/graph_{}.safetensors", name));
    const Safetensors file = Safetensors::parse(bytes);
    PolicySettings settings;
    declare(settings).read(parse_json(file.metadata.at("settings")));
    const Frames frames(settings.observation, settings.frames);
    const Network network =
        settings.action.continuous()
            ? critic_network(settings.observation, frames, settings.network, 2, 2).network
            : network_of(settings);

    std::vector<Tensor> tensors;
    for (const TensorSpec& tensor : network.tensors()) tensors.push_back(file.floats(tensor.name));
    Pass::Ends ends = {frames.views(put(batch_of(file, frames)), rows)};
    InputView& action = ends.inputs["action"];
    if (settings.action.continuous()) action = {put(file.floats("inputs.action").values), 2};
    if (file.tensors.contains("gradient.action"))
      action = {action.data, 2, {zeros(2 * rows), 2}, 0, 2};
    float* gradients = put(std::vector<float>(network.size(), NAN));
    Pass pass(device(), network, rows, ends, put(import_weights(network, tensors)), gradients);

    // The second time, a gradient that was added to where it should be overwritten would double.
    for (int turn = 0; turn < 2; ++turn) {
      pass.forward(rows);
      for (std::size_t i = 0; i < network.outputs().size(); ++i) {
        const std::vector<float> grad = file.floats(fmt::format("output_grad.{}", i)).values;
        device().upload(pass.output(i).grad.data, grad.data(), grad.size() * sizeof(float));
        expect_values(get(pass.output(i).floats(), grad.size()),
                      file.floats(fmt::format("output.{}", i)).values);
      }
      pass.backward(rows);
    }
    for (const Tensor& gradient : export_weights(network, get(gradients, network.size()))) {
      SCOPED_TRACE(gradient.name);
      expect_values(gradient.values, file.floats("gradient." + gradient.name).values);
    }
    if (action.grad.data == nullptr) return;
    expect_values(get(action.grad.data, 2 * rows), file.floats("gradient.action").values);
  }

 private:
  static std::vector<std::byte> batch_of(const Safetensors& file, const Frames& frames) {
    std::vector<std::byte> batch(frames.batch_bytes(rows));
    for (const FramePart& part : frames.parts()) {
      const Port& port = part.port;
      if (!file.tensors.contains("inputs." + port.name)) continue;
      const std::vector<float> values = file.floats("inputs." + port.name).values;
      for (std::size_t i = 0; i < values.size(); ++i) {
        std::byte* place =
            &batch[Frames::start_of(port, rows) + i / port.shape.size() * frames.stride_of(port) +
                   i % port.shape.size() * element_bytes(port.shape.type)];
        const auto whole = static_cast<std::int32_t>(values[i]);
        if (port.shape.type == ElementType::uint8) *place = static_cast<std::byte>(whole);
        if (port.shape.type == ElementType::text) std::memcpy(place, &whole, sizeof whole);
        if (port.shape.type == ElementType::float32) std::memcpy(place, &values[i], sizeof(float));
      }
    }
    return batch;
  }
};

QFLINT_KERNEL_SUITE(GraphParity, Graphs);

TEST_P(GraphParity, EveryActivationWithAndWithoutLayerNorm) {
  for (const std::string activation : {"relu", "tanh", "elu", "leaky_relu", "gelu", "silu"}) {
    check("heads_" + activation);
    check("plain_" + activation);
  }
}

TEST_P(GraphParity, ResidualBlocksAndPools) {
  check("impala");
  check("straight_on_pixels");
}

TEST_P(GraphParity, TwinCriticsOfSeveralParts) {
  check("critics_of_parts");
  check("critics_of_one_feature");
}

TEST(Lowering, JoinsWhatLiesTogetherForNothingAndRunsDenseLayersAsOne) {
  const ObservationSpace space = {{5}};
  const Network critics = critic_network(space, {space, {}}, {.hidden = {8, 8}}, 2, 2).network;
  const std::unique_ptr<kernels::Device> device = kernels::open_eigen_device();
  const kernels::Buffer<float> memory(*device, critics.size());
  for (const auto& [action_at, operations] : {std::pair{5, 2U}, {6, 4U}}) {
    Pass pass(*device, critics, 3,
              {{{"observation", {memory.data(), 8}}, {"action", {memory.data() + action_at, 8}}}},
              memory.data());
    EXPECT_EQ(device->record([&] { pass.forward(3); })->nodes(), operations);
  }
}

}  // namespace
}  // namespace qflint::test
