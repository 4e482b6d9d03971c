// Times single actions through the C interface, from raw observations.

#include <atomic>
#include <deque>
#include <exception>
#include <thread>

#include "cli/bench/timing.h"
#include "cli/bench/workloads.h"
#include "cli/report.h"
#include "core/require.h"
#include "io/file.h"
#include "kernels/devices.h"
#include "os/path.h"
#include "policy/model.h"
#include "qflint/policy.h"
#include "train/run_folder.h"

namespace qflint::cli {
namespace {

using PolicyHandle = std::unique_ptr<qflint_policy, decltype(&qflint_policy_free)>;

void expect(qflint_status status, const qflint_error& error) {
  if (status != QFLINT_OK) fail("{}", error.message);
}

PolicyHandle load_in_c(const std::string& bytes) {
  qflint_policy* policy = nullptr;
  qflint_error error;
  expect(qflint_policy_from_bytes(bytes.data(), bytes.size(), &policy, &error), error);
  return {policy, qflint_policy_free};
}

/// A policy that acts on random observations, a different one each time.
class Player {
 public:
  Player(const Policy& source, const std::string& bytes)
      : policy_(load_in_c(bytes)),
        noise_(make_noise(source.observation_space(), source.action_space())),
        action_(source.action_space().low.size()) {
    qflint_context* context = nullptr;
    expect(qflint_context_create(policy_.get(), 1, &context, &error_), error_);
    context_.reset(context);
    for (qflint_observation& view : observations_) view = view_of(noise_->reset({}));
  }

  void operator()() {
    const qflint_observation* seen = &observations_[next_++ % observations_.size()];
    expect(action_.empty() ? qflint_act_discrete(context_.get(), seen, 1, &choice_, &error_)
                           : qflint_act_continuous(context_.get(), seen, 1, action_.data(),
                                                   action_.size(), &error_),
           error_);
  }

  [[nodiscard]] qflint_policy* policy() const { return policy_.get(); }
  [[nodiscard]] std::int64_t version() const { return qflint_context_version(context_.get()); }

 private:
  qflint_observation view_of(const Observation& seen) {
    if (seen.type() == ElementType::parts) {
      std::vector<qflint_part>& parts = parts_.emplace_back();
      // The names are views of whole strings, so they are null-terminated.
      for (const auto& [name, value] : seen.parts()) parts.push_back({name.data(), view_of(value)});
      return qflint_join_parts(parts.data(), parts.size());
    }
    qflint_observation view = {};
    const bool floats = seen.type() == ElementType::float32;
    if (floats) view.floats = seen.floats().data();
    if (seen.type() == ElementType::uint8) view.bytes = seen.pixels().data();
    if (seen.type() == ElementType::text) view.text = seen.text().data();
    view.size = floats ? seen.floats().size() : seen.bytes().size();
    return view;
  }

  std::deque<std::vector<qflint_part>> parts_;
  PolicyHandle policy_;
  std::unique_ptr<qflint_context, decltype(&qflint_context_free)> context_{nullptr,
                                                                           qflint_context_free};
  std::unique_ptr<Env> noise_;
  std::array<qflint_observation, 256> observations_ = {};
  std::size_t next_ = 0;
  std::int32_t choice_ = 0;
  std::vector<float> action_;
  qflint_error error_ = {};
};

/// One call a millisecond. In between, the thread sleeps and then writes to 4 MB, which pushes the
/// policy out of the core's own caches.
std::vector<double> time_paced(Player& player, double seconds) {
  std::vector<std::uint8_t> clutter(std::size_t{4} << 20);
  volatile std::uint8_t* const lines = clutter.data();
  std::vector<double> samples(std::max<std::size_t>(5, 1000 * seconds));
  Clock::time_point tick = Clock::now();
  for (double& sample : samples) {
    std::this_thread::sleep_until(tick += std::chrono::milliseconds(1));
    for (std::size_t i = 0; i < clutter.size(); i += 64) lines[i] = 1;
    sample = microseconds_in(player);
  }
  return samples;
}

/// Times the first call after each weight swap. Another thread reloads and publishes the weights.
std::vector<double> time_swaps(Player& player, const std::string& bytes) {
  constexpr std::int64_t swaps = 1000;
  std::atomic<std::int64_t> seen = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
  const std::jthread publisher([&](const std::stop_token& stop) {
    try {
      for (std::int64_t version = 1; version <= swaps && !stop.stop_requested(); ++version) {
        qflint_error error;
        expect(qflint_policy_publish(player.policy(), load_in_c(bytes).get(), &error), error);
        while (seen < version && !stop.stop_requested()) std::this_thread::yield();
      }
    } catch (...) {
      failure = std::current_exception();
      failed = true;
    }
  });
  std::vector<double> samples(swaps);
  while (seen < swaps) {
    if (failed) std::rethrow_exception(failure);
    samples[seen] = microseconds_in(player);
    if (player.version() > seen) ++seen;
  }
  return samples;
}

/// A trained policy, or an untrained one of a workload's shape.
Policy policy_to_time(const Arguments& arguments) {
  const std::filesystem::path subject = os::path_of(arguments.subject);
  std::error_code absent;
  if (subject.extension() == ".safetensors" || exists(subject / RunFolder::policy_file, absent)) {
    require(arguments.assignments.empty() && !arguments.seed,
            "--set and --seed have no effect on a trained policy");
    return Policy::load(policy_path(arguments.subject));
  }
  const Workload workload = load_workload(arguments);
  return make_agent(workload.config.agent, *workload.make_noise())->policy();
}

/// The bytes of the policy's file, which stays on disk only if --out asks for it.
std::string file_of(const Policy& policy, const std::optional<std::string>& out) {
  const std::filesystem::path path = out ? os::path_of(*out)
                                         : std::filesystem::temp_directory_path() /
                                               fmt::format("qflint-bench-{}", os::process_id());
  require(!out || !exists(path), "{} already exists", path.string());
  policy.save(path);
  std::string bytes = read_file(path, file_size(path));
  if (!out) remove(path);
  return bytes;
}

std::string int8_words(const PolicyModel& model) {
  if (!model.settings.int8) return "";
  const kernels::Amx amx = model.quantised->amx();
  return amx == kernels::Amx::absent ? ", int8" : fmt::format(", int8; {}", kernels::describe(amx));
}

}  // namespace

Measurement time_acting(const Arguments& arguments, double seconds) {
  require(arguments.precision != "tf32" && arguments.precision != "bf16",
          "--precision {} is for learning: a policy acts in fp32 or int8", arguments.precision);
  Policy policy = policy_to_time(arguments);
  if (arguments.precision == "int8") policy = policy.quantised();
  require(arguments.precision != "fp32" || !model_of(policy)->settings.int8,
          "this policy is int8, so it cannot be timed in fp32");
  const std::string bytes = file_of(policy, arguments.out);
  Player player(policy, bytes);
  return {fmt::format("cpu ({}{})", kernels::open_inference_device()->description(),
                      int8_words(*model_of(policy))),
          arguments.scenario == "paced"   ? time_paced(player, seconds)
          : arguments.scenario == "swaps" ? time_swaps(player, bytes)
                                          : time_calls(seconds, std::ref(player)),
          model_of(policy)->network.multiply_adds()};
}

}  // namespace qflint::cli
