// What export_policy refuses. tests/python/export checks the files that it writes.
#include "qflint/export.hpp"

#include <cmath>

#include "io/file.h"
#include "nn/weights.h"
#include "policy/model.h"
#include "support/messages.h"
#include "support/temporary_folder.h"

namespace qflint::test {
namespace {

class Export : public testing::TestWithParam<ExportFormat> {
 protected:
  void write(const std::shared_ptr<const PolicyModel>& model) {
    export_policy(policy_of(model), path, {GetParam()});
  }

  static std::shared_ptr<PolicyModel> model_with(float first_weight) {
    const PolicySettings settings = {{{6, 5, 3}, ElementType::uint8},
                                     {.count = 4, .masked = true, .factors = {2, 2}},
                                     {.grey = true, .resize = {4}, .stack = 2},
                                     {{{.filters = 2}}, {3}, Activation::relu, true, 1, 1, true}};
    std::vector<float> weights = initial_weights(network_of(settings), 0);
    weights[0] = first_weight;
    return std::make_shared<PolicyModel>(settings, weights);
  }

  TemporaryFolder folder;
  std::filesystem::path path = folder / "out";
};

TEST_P(Export, GivesTheSameBytesForTheSameWeights) {
  const auto bytes_with = [&](float weight) {
    write(model_with(weight));
    return read_file(path, 1 << 20);
  };
  EXPECT_TRUE(bytes_with(1) == bytes_with(1));
  EXPECT_FALSE(bytes_with(1) == bytes_with(std::nextafter(1.0F, 2.0F)));
}

TEST_P(Export, RefusesDivergedWeights) {
  EXPECT_THROW(write(model_with(NAN)), Error);
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

TEST_P(Export, NeverReplacesAPolicy) {
  policy_of(model_with(1)).save(path);
  EXPECT_REFUSED(write(model_of(Policy::load(path))), "holds a policy");
  EXPECT_EQ(model_of(Policy::load(path))->block()[0], 1);
}

INSTANTIATE_TEST_SUITE_P(Formats, Export, testing::Values(ExportFormat::onnx, ExportFormat::c));

}  // namespace
}  // namespace qflint::test
