// Any bytes are either refused with a message, or load as an agent that goes on learning: by
// itself, or in a resumed run.
#include "agents/checkpoint.h"

#include <fstream>

#include "fuzz/harness.h"
#include "support/small_runs.h"

namespace {

using namespace qflint;

/// A file may ask for all that a configuration may, and that would be slow here.
bool is_small(const AgentConfig& config) {
  double size = 1;
  for (const int extent : config.observations.shape) size *= extent;
  return std::visit(
      [&]<class Settings>(const Settings& settings) {
        if constexpr (HasReplay<Settings>) {
          return size <= 2'000 && settings.replay.capacity <= 10'000 &&
                 settings.batch_size <= 100 && settings.environments <= 10 &&
                 settings.updates <= 10;
        } else {
          return size <= 2'000 && settings.rollout.steps <= 100 && settings.rollout.epochs <= 4 &&
                 settings.environments <= 16;
        }
      },
      config.settings);
}

/// Long enough to overwrite some of what was loaded, with an episode's end in the middle.
void learn_on(Agent& agent) {
  const ObservationSpace space = agent.observation_space();
  const std::vector<float> floats(space.size(), 0.5F);
  const std::vector<std::uint8_t> bytes(space.size(), 200);
  const Observation observation = space.type == ElementType::text    ? Observation("you are here")
                                  : space.type == ElementType::uint8 ? Observation(bytes)
                                                                     : Observation(floats);
  const std::vector<Observation> observations(agent.environments(), observation);
  std::vector<Action> actions(observations.size());
  for (int step = 0; step < 12; ++step) {
    agent.act(observations, actions, {});
    std::vector<Transition> transitions;
    transitions.reserve(actions.size());
    for (const Action& action : actions) {
      transitions.push_back({observation, action, 1, observation, step == 6});
    }
    agent.step(transitions);
  }
  agent.learn();
}

/// The environment of the small run that has these observations, if there is one.
EnvFactory environment_for(const ObservationSpace& space) {
  static const std::map<std::vector<int>, EnvFactory> known = [] {
    std::map<std::vector<int>, EnvFactory> factories;
    for (const std::string& name : test::small_runs) {
      const test::SmallRun run(name);
      factories[run.agent->observation_space().shape] = run.make;
    }
    return factories;
  }();
  const auto found = known.find(space.shape);
  return found != known.end() ? found->second : nullptr;
}

void load(const std::string& bytes, bool as_run) {
  const test::TemporaryFolder folder;
  const std::filesystem::path path = folder / "checkpoint.safetensors";
  std::ofstream(path, std::ios::binary) << bytes;
  std::unique_ptr<Agent> agent;
  try {
    const Checkpoint checkpoint(path);
    if (!is_small(checkpoint.config())) return;
    agent = checkpoint.load({{.device = "cpu"}});
  } catch (const InputError& error) {
    if (!std::string_view(error.what()).starts_with("cannot load")) throw;
    return;
  }
  try {
    const EnvFactory make = environment_for(agent->observation_space());
    if (!as_run || !make) return learn_on(*agent);
    train(*agent, make,
          {.steps = agent->counts().steps + 12,
           .evaluation = {.episodes = 1},
           .folder = folder.path(),
           .resume = true});
  } catch (const Error&) {  // Any finite weights can be loaded, and may then diverge.
  }
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are libFuzzer's.
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  return fuzz::seed([](const std::filesystem::path& seeds) {
    for (const std::string& name : test::small_runs) {
      for (const char* steps : {"steps=30", "steps=130"}) {  // Before and after the rings fill.
        const test::TemporaryFolder folder;
        test::SmallRun(name, {steps}).train_in(folder.path());
        write_file(seeds / (name + steps), test::contents(folder / "checkpoint.safetensors"));
      }
    }
  });
}

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

/// Most of a file is weights and their names, and most changes to its bytes move all the rest. So
/// this mostly changes, in place, a value of the other tensors or a digit of the settings.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t most, unsigned seed) {
  std::minstd_rand random(seed);
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  const auto choice = random() % 8;
  if (choice == 0) return LLVMFuzzerMutate(data, size, most);
  if (choice == 1) {
    const std::size_t end = std::min(bytes.find("checksum"), size);  // The settings come before it.
    const std::size_t digit = bytes.find_first_of("0123456789", random() % (end + 1));
    if (digit < size) data[digit] = '0' + random() % 10;
    return size;
  }
  try {
    std::vector<TensorView> tensors;
    for (const auto& [name, tensor] : Safetensors::parse(bytes).tensors) {
      const bool weights = name.find("layers.") != std::string::npos && random() % 50 != 0;
      if (!weights && !tensor.bytes.empty()) tensors.push_back(tensor);
    }
    if (tensors.empty()) return LLVMFuzzerMutate(data, size, most);
    const TensorView& tensor = tensors[random() % tensors.size()];
    const std::size_t width = tensor.type.ends_with("64") ? 8 : tensor.type.ends_with("32") ? 4 : 1;
    std::uint8_t* value = data + (tensor.bytes.data() - bytes.data()) +
                          random() % (tensor.bytes.size() / width) * width;
    if (choice < 5) *value += random() % 7 - 3;  // Off by a little is what bounds get wrong.
    if (choice >= 5) LLVMFuzzerMutate(value, width, width);
    return size;
  } catch (const InputError&) {
    return LLVMFuzzerMutate(data, size, most);
  }
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string bytes(reinterpret_cast<const char*>(data), size);
  const std::size_t hash = std::hash<std::string>()(bytes);
  load(hash % 32 == 1 ? bytes : fuzz::mended(bytes), hash % 4 == 0);
  return 0;
}
// NOLINTEND(readability-identifier-naming)
