// Any bytes are either refused with a message, or load as a policy that acts.
#include "qflint/policy.h"

#include "fuzz/harness.h"
#include "io/json.h"
#include "support/policies.h"

namespace {

void insist(bool condition) {
  if (!condition) std::abort();
}

void act(const qflint_policy* policy) {
  const qflint_info& info = *qflint_policy_info(policy);
  const std::size_t size = info.observation_size;
  const std::vector<float> floats(info.observation_type == QFLINT_FLOATS ? size : 0, 0.5F);
  const std::vector<std::uint8_t> bytes(info.observation_type == QFLINT_BYTES ? size : 0, 200);
  qflint_observation observation = {};
  observation.floats = floats.empty() ? nullptr : floats.data();
  observation.bytes = bytes.empty() ? nullptr : bytes.data();
  observation.text = info.observation_type == QFLINT_TEXT ? "w0 é?" : nullptr;
  observation.size = observation.text != nullptr ? 6 : size;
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

/// Changed settings seldom fit the file's tensors, so small ones are also run with weights that do.
void act_with_fitting_weights(const std::string& bytes) {
  try {
    qflint::PolicySettings settings;
    declare(settings).read(
        qflint::parse_json(qflint::Safetensors::parse(bytes).metadata["policy"]));
    const qflint::Layouts layouts = network_of(settings);
    if (layouts.sum(&qflint::Layout::multiply_adds) > 1e5 || layouts.size() > 10'000 ||
        settings.observation.size() > 10'000) {
      return;
    }
    qflint::Policy policy = qflint::test::random_policy(settings).batched(2);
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

/// Most random edits only break the JSON, so half are of one number among the settings.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t room, unsigned seed) {
  constexpr const char* digits = "0123456789";
  constexpr std::int64_t edges[] = {0,    -1,    15,    17,      64,      65,        256,
                                    4096, 65535, 65536, 1 << 24, 1 << 30, INT32_MAX, INT64_MAX};
  std::mt19937 random(seed);
  std::string text(reinterpret_cast<const char*>(data), size);
  const std::size_t settings = text.find("observation");
  const std::size_t start = text.find_first_of(digits, settings + random() % 600);
  if (random() % 2 == 0 || settings >= size || start >= size)
    return LLVMFuzzerMutate(data, size, room);
  const std::int64_t number =
      random() % 2 == 0 ? 1 + random() % 9 : edges[random() % std::size(edges)];
  text.replace(start, text.find_first_not_of(digits, start) - start, std::to_string(number));
  return text.copy(reinterpret_cast<char*>(data), room);
}
// NOLINTEND(readability-identifier-naming)
