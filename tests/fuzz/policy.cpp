// Any bytes are either refused with a message, or load as a policy that acts.
#include "qflint/policy.h"

#include "fuzz/harness.h"
#include "io/json.h"
#include "nn/graph.h"
#include "support/policies.h"

namespace {

void insist(bool condition) {
  if (!condition) std::abort();
}

/// Values for an observation, or for a part of one.
struct Sample {
  Sample(qflint_type type, std::size_t size)
      : floats(type == QFLINT_FLOATS ? size : 0, 0.5F),
        bytes(type == QFLINT_BYTES ? size : 0, 200) {
    view.floats = floats.empty() ? nullptr : floats.data();
    view.bytes = bytes.empty() ? nullptr : bytes.data();
    view.text = type == QFLINT_TEXT ? "w0 é?" : nullptr;
    view.size = view.text != nullptr ? 6 : size;
  }

  std::vector<float> floats;
  std::vector<std::uint8_t> bytes;
  qflint_observation view = {};
};

void act(const qflint_policy* policy) {
  const qflint_info& info = *qflint_policy_info(policy);
  std::deque<Sample> samples;
  std::vector<qflint_part> parts;
  for (const qflint_part_info& part : std::span(info.parts, info.part_count)) {
    parts.push_back({part.name, samples.emplace_back(part.type, part.size).view});
  }
  const qflint_observation observation =
      parts.empty() ? samples.emplace_back(info.observation_type, info.observation_size).view
                    : qflint_join_parts(parts.data(), parts.size());
  const qflint_observation batch[] = {observation, observation};

  qflint_context* context = nullptr;
  insist(qflint_context_create(policy, 2, &context, nullptr) == QFLINT_OK);
  std::vector<float> outputs(2 * (info.choices + info.action_size));
  const qflint_status status = (info.choices > 0 ? qflint_values : qflint_act_continuous)(
      context, batch, 2, outputs.data(), outputs.size(), nullptr);
  insist(status == QFLINT_OK || status == QFLINT_OVERFLOW);
  for (std::size_t i = 0; status == QFLINT_OK && i < info.action_size; ++i) {
    insist(outputs[i] >= info.low[i] && outputs[i] <= info.high[i]);
  }
  qflint_context_free(context);
}

void load(const std::string& bytes) {
  qflint_policy* policy = nullptr;
  qflint_error error = {};
  if (qflint_policy_from_bytes(bytes.data(), bytes.size(), &policy, &error) != QFLINT_OK) {
    insist(policy == nullptr && std::string_view(error.message).starts_with("cannot load"));
    return;
  }
  act(policy);
  qflint_policy* actor = nullptr;
  const std::size_t agents = qflint_policy_info(policy)->agents;
  if (agents > 1) {
    insist(qflint_policy_actor(policy, agents - 1, &actor, nullptr) == QFLINT_OK);
    act(actor);
  }
  qflint_policy_free(actor);
  qflint_policy_free(policy);
}

/// A changed graph seldom fits the file's tensors, so a small one is also run with weights that do.
void act_with_fitting_weights(const std::string& bytes) {
  try {
    qflint::PolicySettings settings;
    auto metadata = qflint::Safetensors::parse(bytes).metadata;
    declare(settings).read(qflint::parse_json(metadata["policy"]));
    const qflint::Network network =
        metadata["format_version"] == "1"
            ? network_of(settings)
            : network_of(settings, qflint::parse_json(metadata[qflint::graph_key]));
    const qflint::Frames frames(settings.observation, settings.frames);
    if (network.multiply_adds() + network.activation_count() > 1e5 || network.size() > 10'000 ||
        settings.observation.size() > 10'000) {
      return;
    }
    const std::vector<float> statistics(settings.normalise ? 2 * frames.vector_size() : 0, 1);
    qflint::Policy policy =
        policy_of(std::make_shared<qflint::PolicyModel>(settings, network,
                                                        initial_weights(network, 0), statistics))
            .batched(2);
    qflint::test::RandomObservations observations(settings.observation);
    const qflint::Observation batch[] = {observations.next(), observations.next()};
    qflint::Action actions[2];
    policy.act(batch, actions);
  } catch (const qflint::InputError&) {  // Refusing is as good as acting.
  }
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are libFuzzer's.
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  return qflint::fuzz::seed([](const std::filesystem::path& folder) {
    for (qflint::test::PolicyKind& kind : qflint::test::policy_kinds()) {
      kind.settings.network.hidden = {2};  // So that most mutations fall in the header.
      for (qflint::Convolution& layer : kind.settings.network.convolutions) layer.filters = 2;
      kind.settings.network.lstm = 2;
      qflint::test::random_policy(kind.settings).save(folder / kind.name);
    }
  });
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string bytes(reinterpret_cast<const char*>(data), size);
  const std::string forged = qflint::fuzz::mended(bytes);
  load(size % 8 == 1 ? bytes : forged);
  act_with_fitting_weights(forged);
  return 0;
}

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

/// Most random edits only break the JSON, so half are of one number among the settings or
/// in the graph. There, a number in a layer's name rewires it: into a cycle, or to nothing.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t room, unsigned seed) {
  constexpr const char* digits = "0123456789";
  constexpr std::int64_t edges[] = {0,    -1,    15,    17,      64,      65,        256,
                                    4096, 65535, 65536, 1 << 24, 1 << 30, INT32_MAX, INT64_MAX};
  std::mt19937 random(seed);
  std::string text(reinterpret_cast<const char*>(data), size);
  const std::size_t settings = text.find(random() % 2 == 0 ? "observation" : "nodes");
  const std::size_t start = text.find_first_of(digits, settings + random() % 1500);
  if (random() % 2 == 0 || settings >= size || start >= size)
    return LLVMFuzzerMutate(data, size, room);
  const std::int64_t number =
      random() % 2 == 0 ? 1 + random() % 9 : edges[random() % std::size(edges)];
  text.replace(start, text.find_first_not_of(digits, start) - start, std::to_string(number));
  return text.copy(reinterpret_cast<char*>(data), room);
}
// NOLINTEND(readability-identifier-naming)
