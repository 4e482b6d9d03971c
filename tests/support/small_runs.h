// The runs in tests/fixtures/runs, which between them use every kind of state, and ways to look
// into checkpoints and to forge them.
#pragma once

#include <cstring>
#include <functional>
#include <string>
#include <vector>

#include "io/safetensors.h"
#include "support/toy_env.h"
#include "train/config.h"

namespace qflint::test {

inline const std::vector<std::string> small_runs = {
    "dqn_cartpole", "dqn_bitflip",  "dqn_paddle",    "dqn_home",     "ddpg_pendulum",
    "td3_reach",    "sac_pendulum", "maddpg_tennis", "dqn_residual", "dqn_batch",
    "ppo_cartpole", "ppo_pendulum", "ppo_paddle",    "pqn_cartpole", "dqn_rainbow",
    "tqc_pendulum", "dqn_memory",   "ppo_memory",    "sac_memory",   "ppo_team"};

/// A new agent for one of them, with `changes` as --set takes them.
struct SmallRun {
  explicit SmallRun(const std::string& name, const std::vector<std::string>& changes = {}) {
    Value document = load_document(fmt::format(QFLINT_FIXTURES "/runs/{}.toml", name));
    override_setting(document, "device=cpu");
    for (const std::string& change : changes) override_setting(document, change);
    config = read_config(document);
    make = built_in(config.env);
    agent = make_agent(config.agent, *make());
  }

  /// Starts the run in a folder, or carries it on.
  TrainResult train_in(const std::filesystem::path& folder) {
    config.train.folder = folder;
    config.train.resume = true;
    return train(*agent, make, config.train);
  }

  RunConfig config;
  EnvFactory make;
  std::unique_ptr<Agent> agent;
};

/// Rewrites a safetensors file with a checksum that suits its new contents.
inline void forge(const std::filesystem::path& path,
                  const std::function<void(Safetensors&)>& edit) {
  std::string bytes = contents(path);
  Safetensors file = Safetensors::parse(bytes);
  edit(file);
  file.metadata["checksum"] = file.checksum();
  file.write(path);
}

/// Within `forge`: one element of a tensor.
template <class T>
T& element(Safetensors& file, const std::string& name, std::size_t index = 0) {
  const std::string_view bytes = file.tensors.at(name).bytes;
  if ((index + 1) * sizeof(T) > bytes.size()) fail("{} has no element {}", name, index);
  return reinterpret_cast<T*>(const_cast<char*>(bytes.data()))[index];
}

/// The names of the tensors in which two checkpoints differ, other than the time taken.
inline std::string differing_tensors(const std::filesystem::path& a,
                                     const std::filesystem::path& b) {
  const std::string a_bytes = contents(a);
  const std::string b_bytes = contents(b);
  Safetensors first = Safetensors::parse(a_bytes);
  Safetensors second = Safetensors::parse(b_bytes);
  std::string names = first.tensors.size() == second.tensors.size() ? "" : "(their number) ";
  for (const auto& [name, tensor] : first.tensors) {
    if (name != "run.seconds" && tensor.bytes != second.tensors[name].bytes) names += name + ' ';
  }
  return names;
}

}  // namespace qflint::test
