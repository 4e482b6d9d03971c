// What settings and files may ask of a network, and how they are refused.
#include "nn/architecture.h"

#include <fmt/ranges.h>

#include "io/json.h"
#include "io/toml.h"
#include "nn/graph.h"
#include "nn/settings.h"
#include "support/messages.h"
#include "support/policies.h"
#include "support/small_runs.h"

namespace qflint::test {
namespace {

const ObservationSpace small_image = {{8, 6, 3}, ElementType::uint8};

Network built(const std::string& toml, const ObservationSpace& space = small_image) {
  PolicySettings settings = {space, {2}};
  const Value table = parse_toml(toml, "net.toml");
  declare(settings.network).read(table);
  declare(settings.network).refuse_unused(table);
  return network_of(settings);
}

std::string nested(int depth) {
  std::string list = "[{kind = 'relu'}]";
  while (depth-- > 0) list = fmt::format("[{{kind = 'residual', layers = {}}}]", list);
  return "layers = " + list;
}

std::string repeated(int count) {
  return fmt::format("layers = [{}]",
                     fmt::join(std::vector<std::string>(count, "{kind = 'relu'}"), ", "));
}

TEST(ListOfLayers, AWrongOneIsRefusedWithTheLayerAndTheShapes) {
  const std::pair<const char*, const char*> cases[] = {
      {"[{kind = 'conv', kernel = 7}]",
       "network.layers[0] (conv) cannot take 8x6x3: the 7x7 kernel does not fit"},
      {"[{kind = 'dense', units = 5}, {kind = 'max_pool'}]",
       "network.layers[1] (max_pool) cannot take 5: it needs an image"},
      {"[{kind = 'residual', layers = [{kind = 'conv', filters = 3}]}]",
       "network.layers[0] (add) cannot take 8x6x3 and 6x4x3: a residual block must give"},
      {"[{kind = 'residual', layers = [{kind = 'relu'}, {kind = 'dense'}]}]",
       "network.layers[0].layers[1] (dense) cannot take 144: it needs `units`"},
      {"[{kind = 'conv', filters = 1}, {kind = 'layer_norm'}]", "6x4x1: to normalise a single"},
      {"[{kind = 'max_pool', pad = 2}]", "a window would be all padding"},
      {"[{kind = 'dense', units = 0}]", "net.toml:1: network.layers[0].units must be"},
      {"[{kind = 'dense', unit = 4}]", "did you mean 'network.layers[0].units'"},
      {"[{kind = 'relu', units = 4}]", "unknown setting 'network.layers[0].units'"},
      {"[{kind = 'layernorm'}]", "did you mean 'layer_norm'"},
      {"[{kind = 'dueling'}]", "network.layers[0].kind must be dense, conv"},
      {"[{units = 4}]", "network.layers[0] needs a `kind`"},
      {"[{kind = 'residual'}]", "needs `layers`"},
      {"[{kind = 'concat'}, {kind = 'concat'}]", "layers[1] joins parts that are joined already"},
      {"[{kind = 'residual', layers = [{kind = 'concat'}]}]", "inside a residual block"},
      {"['relu']", "a list of up to 256 tables"},
      {"[{kind = 'relu'}]\nhidden = [4]", "hidden has no effect unless layers is empty"},
      {"[{kind = 'relu'}]\nlayer_norm = true", "layer_norm has no effect unless layers is empty"}};
  for (const auto& test : cases) {
    EXPECT_REFUSED(built(std::string("layers = ") + test.first), test.second);
  }
  EXPECT_REFUSED(built("layers = [{kind = 'conv'}]", {{8}}), "are images");
  EXPECT_REFUSED(built("inputs = 'view'"), "and this has none");
  EXPECT_REFUSED(built("dueling_hidden = 4"), "unless dueling is true");
}

TEST(ListOfLayers, HasLimitsOnItsLengthAndItsNesting) {
  EXPECT_EQ(built(nested(max_nesting), {{3}}).nodes().size(), 3U + max_nesting);
  EXPECT_REFUSED(built(nested(max_nesting + 1)), "more than 4 deep");
  EXPECT_EQ(built(repeated(max_listed_layers), {{3}}).nodes().size(), 2U + max_listed_layers);
  EXPECT_REFUSED(built(repeated(max_listed_layers + 1)), "up to 256 tables");
}

TEST(ListOfLayers, IsCheckedFromCppToo) {
  const auto make = [](const NetworkSettings& network) { Dqn({{3}}, {2}, {.network = network}); };
  LayerSettings deep = {"relu"};
  for (int i = 0; i < 20; ++i) deep = {.kind = "residual", .layers = {deep}};
  EXPECT_REFUSED(make({.layers = {deep}}), "more than 4 deep");
  EXPECT_REFUSED(make({.layers = {{.kind = "relu", .units = 4}}}), "layers[0].units");
  EXPECT_REFUSED(make({.layers = {{.kind = "relu", .layers = {{"relu"}}}}}), "layers[0].layers");
  EXPECT_REFUSED(make({.hidden = {5}, .layers = {{"relu"}}}), "takes the place of");
  EXPECT_REFUSED(make({.hidden = {1}, .layer_norm = true}), "network.hidden[0] (layer_norm)");
}

TEST(ListOfLayers, MeansWhatTheShortFormDoes) {
  const Network short_form = built(
      "convolutions = [{filters = 4, padding = 'same'}]\nhidden = [5]\nlayer_norm = true\n"
      "activation = 'elu'");
  const Network long_form = built(
      "layers = [{kind = 'Conv', filters = 4, pad = 1}, {kind = 'layer-norm'}, {kind = 'elu'}, "
      "{kind = 'dense', units = 5}, {kind = 'layer_norm'}, {kind = 'elu'}]");
  EXPECT_EQ(to_json(write_graph(short_form)), to_json(write_graph(long_form)));
}

TEST(ListOfLayers, WithNoConvolutionAMatrixOfFloatsIsOneRow) {
  const Network network = built("layers = [{kind = 'layer_norm'}]", {{3, 4}});
  EXPECT_EQ(network.tensors()[0].shape, std::vector<std::int64_t>{12});
}

TEST(GraphInAFile, IsNeverTrusted) {
  const char* input = R"({"name":"observation","kind":"input"},)";
  const auto dense = [](const char* name, const char* from, int units = 2) {
    return fmt::format(R"({{"name":"{}","kind":"dense","inputs":["{}"],"units":{}}})", name, from,
                       units);
  };
  const std::string good = dense("q", "observation");
  const std::pair<std::string, const char*> cases[] = {
      {dense("q", "q"), "reads 'q', which does not come before it"},
      {dense("a", "q") + "," + dense("q", "a"), "reads 'q', which does not come before it"},
      {dense("q", "nothing"), "reads 'nothing'"},
      {dense("a", "observation") + "," + good, "nodes[1] leads to no output"},
      {good + "," + good, "two layers are named 'q'"},
      {dense("q", "observation", 3), "not of the size of its actions"},
      {dense("a", "observation", 131'072) + "," + dense("q", "a", 131'072), "parameters"},
      {dense("q", "observation", INT32_MAX), "units must be"},
      {dense("q */", "observation"), "needs a name"},
      {R"({"name":"action","kind":"input"})", "which its spaces do not give"},
      {R"({"name":"q","kind":"add","inputs":["observation"]})", "cannot have 1 inputs"},
      {R"({"name":"q","kind":"concat"})", "cannot have 0 inputs"},
      {R"({"name":"q","kind":"mean_pool","inputs":["observation"]})", "a sequence goes to"},
      {R"({"name":"q","kind":"embedding","inputs":["observation"]})", "text goes to"},
      {R"({"name":"q","kind":"factored","inputs":["observation"],"sizes":[65536,65536]})", "up to"},
      {R"({"name":"q","kind":"warp"})", "which this qflint lacks"}};
  const TemporaryFolder folder;
  for (const auto& test : cases) {
    random_policy({{{3}}, {2}, {}, {.hidden = {}}}).save(folder / "policy");
    forge(folder / "policy", [&](Safetensors& file) {
      file.metadata[graph_key] =
          fmt::format(R"({{"nodes":[{}{}],"outputs":["q"]}})", input, test.first);
    });
    EXPECT_REFUSED(std::ignore = Policy::load(folder / "policy"), test.second);
  }
}

TEST(GraphInAFile, DecidesWhatAPolicyComputes) {
  const TemporaryFolder folder;
  const PolicySettings settings = {{{3}}, {2}, {}, {.hidden = {4}}};
  Policy with_relu = random_policy(settings);
  Policy with_tanh =
      random_policy({{{3}}, {2}, {}, {.hidden = {4}, .activation = Activation::tanh}});
  with_relu.save(folder / "policy");
  forge(folder / "policy", [&](Safetensors& file) {
    file.metadata[graph_key] = to_json(write_graph(model_of(with_tanh)->network));
  });
  Policy loaded = Policy::load(folder / "policy");
  const std::vector<float> seen = {1, -2, 3};
  EXPECT_EQ(outputs_of(loaded, seen), outputs_of(with_tanh, seen));
  EXPECT_REFUSED(with_relu.publish(loaded), "it has tanh in place of relu");
}

TEST(GraphInAFile, MustBeTheOneThatACheckpointsSettingsGive) {
  const TemporaryFolder folder;
  Dqn({{3}}, {2}).save(folder / "agent");
  forge(folder / "agent", [](Safetensors& file) {
    std::string& graphs = file.metadata[graph_key];
    graphs.replace(graphs.find("\"relu\""), 6, "\"tanh\"");
  });
  EXPECT_REFUSED(std::ignore = Dqn::load(folder / "agent"), "its graphs are not those");
}

}  // namespace
}  // namespace qflint::test
