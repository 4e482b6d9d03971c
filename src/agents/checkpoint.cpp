#include "agents/checkpoint.h"

#include <algorithm>
#include <utility>

#include "agents/plans.h"
#include "agents/rank_files.h"
#include "agents/sharing.h"
#include "core/require.h"
#include "core/text.h"
#include "io/json.h"
#include "nn/graph.h"

namespace qflint {
namespace {

const std::string& metadata_of(const SafetensorsHeader& header, const std::string& key) {
  const auto entry = header.metadata.find(key);
  require(entry != header.metadata.end(),
          "its metadata has no '{}', so it is not a qflint checkpoint", key);
  return entry->second;
}

/// Includes the release and the compiler, since either can change the order of floating-point sums.
std::string arithmetic_of(const Learner& learner) {
  return fmt::format("{}; qflint {}, compiler {}", learner.device().arithmetic(), QFLINT_VERSION,
                     __VERSION__);
}

std::string graphs_of(const AgentConfig& config) {
  Value graphs;
  for (const auto& [name, network] : networks_of(config)) graphs.put(name, write_graph(network));
  return to_json(graphs);
}

/// A goal's `judge` is a function, so it is not saved. It is needed only for hindsight replay.
void give_judge(AgentConfig& config, const Goal::Judge& judge) {
  std::optional<Goal>& goal = config.observations.goal;
  if (!goal || goal->match != Goal::Match::custom) {
    require(!judge, "a judge was given, but its agent has no custom goal");
    return;
  }
  const auto relabels = []<class Settings>(const Settings& settings) {
    if constexpr (HasReplay<Settings>) return settings.replay.hindsight != Hindsight::none;
    return false;
  };
  require(judge || !std::visit(relabels, config.settings),
          "its hindsight has a custom judge, which no file can hold: give it again");
  goal->judge = judge ? judge : [](auto&&...) { fail("the goal's judge was not loaded"); };
}

}  // namespace

void save_checkpoint(const Agent& agent, const std::filesystem::path& path,
                     const SaveOptions& options, const std::function<void(const Archive&)>& more) {
  Learner& learner = Learner::of(agent);
  std::map<std::string, std::string> metadata = {
      {"format", checkpoint_format},
      {"format_version", std::to_string(checkpoint_format_version)},
      {"agent", to_json(describe(learner.config()))},
      {graph_key, graphs_of(learner.config())},
      {"device", learner.device().name()},
      {arithmetic_note_key, arithmetic_of(learner)}};
  metadata.insert(options.notes.begin(), options.notes.end());
  const auto visit = [&](const Archive& archive) {
    learner.visit(archive, options.replay);
    if (more) more(archive);
  };
  Ranks* ranks = learner.config().ranks();
  if (ranks == nullptr) return write_archive(path, std::move(metadata), visit);
  learner.compare_with_ranks(true);
  write_rank_files(*ranks, path, std::move(metadata), visit);
}

Checkpoint::Checkpoint(std::filesystem::path path, std::shared_ptr<Ranks> ranks)
    : path_(std::move(path)), ranks_(std::move(ranks)) {
  naming_the_file([&] {
    if (ranks_) {
      const Metadata first = ArchiveReader(path_).header().metadata;
      expect_rank_count(first, ranks_.get());
      path_ = own_rank_file(*ranks_, path_, first);
    }
    reader_ = std::make_unique<ArchiveReader>(path_);
    const std::string& format = metadata_of(header(), "format");
    require(format == checkpoint_format, "its format is '{:.40}', not '{}'", format,
            checkpoint_format);
    version_ =
        read_format_version(metadata_of(header(), "format_version"), checkpoint_format_version);
    require(metadata_of(header(), "checksum") == reader_->checksum(),
            "it is damaged: its checksum does not match");
    config_ = read_agent_config(parse_json(metadata_of(header(), "agent")));
    device_ = metadata_of(header(), "device");
  });
}

bool Checkpoint::is_one(const std::filesystem::path& path) {
  try {
    return metadata_of(ArchiveReader(path).header(), "format") == checkpoint_format;
  } catch (const InputError&) {
    return false;
  }
}

std::optional<std::string> Checkpoint::note(const std::string& key) const {
  const auto entry = header().metadata.find(key);
  return entry != header().metadata.end() ? std::optional(entry->second) : std::nullopt;
}

void Checkpoint::read(const std::function<void(const Archive&)>& visit) const {
  naming_the_file([&] { visit(Archive(*reader_)); });
}

std::unique_ptr<Agent> Checkpoint::load(const LoadOptions& options,
                                        const std::vector<std::string>& kinds) const {
  std::unique_ptr<Agent> agent;
  read([&](const Archive& archive) {
    AgentConfig config = config_;
    const std::string kind = agent_name(config.settings);
    require(std::ranges::find(kinds, kind) != kinds.end(), "its agent is {}, not {}", kind,
            format_choices(kinds));
    expect_rank_count(header().metadata, ranks_.get());
    give_judge(config, options.judge);
    compute_of(config.settings) = options.compute;
    check_networks(config);
    agent = make_shared_agent(config, ranks_);
    Learner::of(*agent).visit(archive, true);
    Learner::of(*agent).compare_with_ranks(true);
  });
  return agent;
}

std::map<std::string, Network> Checkpoint::networks() const {
  AgentConfig config = config_;
  config.observations.goal.reset();  // It may lack its judge, and no network depends on it.
  std::map<std::string, Network> found;
  naming_the_file([&] { found = networks_of(config); });
  return found;
}

/// An agent is rebuilt from its settings, so the saved graphs only confirm that those settings
/// still describe the same networks. Format version 1 has no graphs.
void Checkpoint::check_networks(const AgentConfig& config) const {
  std::size_t parameters = 0;
  for (const auto& [name, network] : networks_of(config)) parameters += network.parameter_count();
  // Otherwise a small file could cause a huge network to be allocated before it is refused.
  require(parameters * sizeof(float) <= reader_->size(),
          "it is too small to hold the networks that it describes");
  require(
      version_ == 1 || to_json(parse_json(metadata_of(header(), graph_key))) == graphs_of(config),
      "its graphs are not those that its settings describe");
}

void Checkpoint::check_fit(const Agent& agent) const {
  naming_the_file([&] {
    expect_rank_count(header().metadata, ranks_.get());
    for (const auto& [key, before, now] : differences(config_, Learner::of(agent).config())) {
      require(key.find("optimizer.") != std::string::npos,
              "it has {} = {:.80}, not {:.80}. A resumed agent can change only its device and its "
              "optimisers",
              key, before, now);
    }
    check_networks(Learner::of(agent).config());
  });
}

std::vector<std::string> Checkpoint::restore(Agent& agent) const {
  std::vector<std::string> inexact;
  read([&](const Archive& archive) {
    Learner& learner = Learner::of(agent);
    for (const auto& [key, before, now] : differences(config_, learner.config())) {
      inexact.push_back(fmt::format("{} was {}", key, before));
    }
    const std::optional<std::string> arithmetic = note(arithmetic_note_key);
    if (device_ != learner.device().name()) {
      inexact.push_back(
          fmt::format("it ran on {:.20}, and devices agree only to rounding", printable(device_)));
    } else if (arithmetic && *arithmetic != arithmetic_of(learner)) {
      inexact.push_back(fmt::format("its precision and kernels were ({:.200}), and are now ({})",
                                    printable(*arithmetic), arithmetic_of(learner)));
    }
    const bool has_replay = learner.visit(archive, true);
    learner.compare_with_ranks(true);
    if (!has_replay && agent.counts().steps > 0) {
      inexact.push_back(fmt::format("the {} was not saved", buffer_name()));
    }
  });
  return inexact;
}

void Checkpoint::naming_the_file(const std::function<void()>& work) const {
  try {
    work();
  } catch (const InputError& error) {
    refuse("cannot load {}: {}", path_.string(), error.what());
  }
}

void Agent::save(const std::filesystem::path& path, const SaveOptions& options) const {
  save_checkpoint(*this, path, options);
}

std::unique_ptr<Agent> Agent::load(const std::filesystem::path& path, const LoadOptions& options) {
  return Checkpoint(path).load(options);
}

Dqn Dqn::load(const std::filesystem::path& path, const LoadOptions& options) {
  return std::move(static_cast<Dqn&>(*Checkpoint(path).load(options, {"dqn"})));
}

Ppo Ppo::load(const std::filesystem::path& path, const LoadOptions& options) {
  return std::move(static_cast<Ppo&>(*Checkpoint(path).load(options, {"ppo"})));
}

Pqn Pqn::load(const std::filesystem::path& path, const LoadOptions& options) {
  return std::move(static_cast<Pqn&>(*Checkpoint(path).load(options, {"pqn"})));
}

ActorCritic ActorCritic::load(const std::filesystem::path& path, const LoadOptions& options,
                              std::optional<Algorithm> algorithm) {
  std::vector<std::string> kinds = {"maddpg", "ddpg", "td3", "sac", "tqc"};
  if (algorithm) kinds = {agent_name(ActorCriticVariant{{}, *algorithm})};
  return std::move(static_cast<ActorCritic&>(*Checkpoint(path).load(options, kinds)));
}

}  // namespace qflint
