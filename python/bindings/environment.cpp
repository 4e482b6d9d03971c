#include "bindings/environment.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "bindings/module.h"
#include "bindings/steps.h"
#include "core/require.h"
#include "core/space.h"
#include "envs/hosted_env.h"
#include "train/config.h"

namespace qflint::python {
namespace {

/// The common base of the Env and the VectorEnv that call into Python.
template <class Interface>
class Hosting : public Interface {
 public:
  explicit Hosting(nb::handle task)
      : spaces_(read_spaces(call(task.attr("spaces").attr("for_engine")),
                            task.attr("spaces").attr("judge"))),
        held_(Held{nb::borrow(task), task.attr("reset"), task.attr("step")}),
        note_(nb::cast<std::string>(call(task.attr("spaces").attr("note")))),
        team_size_(std::max(static_cast<int>(nb::tuple(task.attr("spaces").attr("team")).size()),
                            agent_count(spaces_.actions))) {}
  Hosting(const Hosting&) = delete;
  Hosting& operator=(const Hosting&) = delete;

  ~Hosting() override {
    const WithGil gil;
    held_.reset();
  }

  [[nodiscard]] ObservationSpace observation_space() const override { return spaces_.observations; }
  [[nodiscard]] ActionSpace action_space() const override { return spaces_.actions; }
  [[nodiscard]] std::string spaces_note() const override { return note_; }
  [[nodiscard]] int team_size() const override { return team_size_; }

  [[nodiscard]] std::map<std::string, std::string> task() const override {
    const WithGil gil;
    return nb::cast<std::map<std::string, std::string>>(call(held_->task.attr("describe")));
  }

  [[nodiscard]] std::vector<Warning> warnings() const override {
    const WithGil gil;
    std::vector<Warning> found;
    for (const auto [kind, message] : nb::borrow<nb::dict>(held_->task.attr("warnings"))) {
      found.push_back({nb::cast<std::string>(kind), nb::cast<std::string>(message)});
    }
    return found;
  }

 protected:
  /// The Python objects, which may be touched only with the GIL held.
  struct Held {
    nb::object task, reset, step;
    std::optional<Observations> latest = {};
    std::optional<Outcomes> outcomes = {};
    Array<float> own_rewards = {};
  };

  Spaces spaces_;
  std::optional<Held> held_;

 private:
  std::string note_;
  int team_size_;
};

class PythonEnv final : public Hosting<HostedEnv> {
 public:
  using Hosting::Hosting;

  [[nodiscard]] bool restarted() const override { return restarted_; }

  Observation reset(std::optional<std::uint64_t> seed) override {
    const WithGil gil;
    return see(nb::tuple(call(held_->reset, seed)));
  }

  Step step(Action action) override {
    const WithGil gil;
    const nb::tuple result(call(held_->step, to_python(action)));
    Step step = {see(result)};
    restarted_ = result.size() == 2;
    if (restarted_) return step;
    held_->outcomes.emplace(result[2], result[3], result[4], 1, spaces_.actions).fill(0, step);
    step.success = nb::cast<std::optional<bool>>(result[5]);
    if (result.size() > 6) {
      held_->own_rewards = read_floats(result[6], "the rewards");
      step.rewards = held_->own_rewards.values;
    }
    return step;
  }

  [[nodiscard]] std::optional<Picture> render() const override {
    const WithGil gil;
    const nb::object picture = call(held_->task.attr("render"));
    if (picture.is_none()) return {};
    const Array<std::uint8_t> pixels = read_bytes(picture, "the environment's picture");
    require(pixels.shape.size() == 3 && pixels.shape[2] == 3 && !pixels.values.empty(),
            "a picture is height x width x 3, not {}", spell_shape(pixels.shape));
    return Picture{static_cast<int>(pixels.shape[0]),
                   static_cast<int>(pixels.shape[1]),
                   {pixels.values.begin(), pixels.values.end()}};
  }

 private:
  Observation see(const nb::tuple& result) {
    const Observations& seen = held_->latest.emplace(result[0], result[1], spaces_.observations);
    require(seen.all().size() == 1,
            "the environment gave a batch of observations where one was due");
    return seen.all()[0];
  }

  bool restarted_ = false;
};

class HostedVector : public VectorEnv, public Hosted {};

/// Calls a Vector of python/qflint/_vectors.py, which gives whole arrays.
class PythonVector final : public Hosting<HostedVector> {
 public:
  explicit PythonVector(nb::handle task)
      : Hosting(task),
        size_(nb::cast<int>(task.attr("size"))),
        mode_(nb::cast<std::string>(task.attr("autoreset_mode"))) {}

  [[nodiscard]] int size() const override { return size_; }

  /// Gymnasium makes each environment's seed from the first.
  void reset(std::span<const std::uint64_t> seeds, ObservationBatch& observations) override {
    const WithGil gil;
    const auto seed = seeds.empty() ? std::nullopt : std::optional(seeds[0]);
    const Observations first = see_all(nb::tuple(call(held_->reset, seed)));
    for (int i = 0; i < size_; ++i) observations.set(i, first.all()[i]);
  }

  void step(std::span<const Action> actions, VectorStep& step) override {
    const WithGil gil;
    const nb::tuple result(call(held_->step, to_python(actions, spaces_.actions)));
    const Observations seen = see_all(result);
    std::ranges::fill(step.skipped, 1);
    if (result.size() > 2) read_outcomes(result, step);

    ended_.clear();
    for (int i = 0; i < size_; ++i) {
      const bool ended = step.skipped[i] == 0 && (step.terminated[i] | step.truncated[i]) != 0;
      const bool shows_its_end = ended && mode_ != "SameStep";
      if (ended) ended_.push_back(i);
      if (shows_its_end) step.final_observations.set(i, seen.all()[i]);
      // A final observation's mask may allow no action, and that action is ignored anyway.
      step.observations.set(i, shows_its_end ? seen.all()[i].with_mask({}) : seen.all()[i]);
    }
    if (ended_.empty()) return;
    if (mode_ == "SameStep") read_final_observations(step);
    if (mode_ != "Disabled") return;
    const Observations first = see_all(nb::tuple(call(held_->task.attr("reset_ended"))));
    for (const int i : ended_) step.observations.set(i, first.all()[i]);
  }

 private:
  [[nodiscard]] Observations see_all(const nb::tuple& result) const {
    Observations seen(result[0], result[1], spaces_.observations);
    require(std::ssize(seen.all()) == size_, "a vector of {} environments gave {} observations",
            size_, seen.all().size());
    return seen;
  }

  void read_outcomes(const nb::tuple& result, VectorStep& step) const {
    const Outcomes outcomes(result[2], result[3], result[4], size_, spaces_.actions);
    const Array<std::int64_t> successes = read_integers(result[5], "the successes");
    const Array<std::uint8_t> skipped = read_flags(result[6], "the skips");
    require(std::ssize(successes.values) == size_ && std::ssize(skipped.values) == size_,
            "a vector of {} environments gave an info or endings of another size", size_);
    for (int i = 0; i < size_; ++i) {
      Step own;
      outcomes.fill(i, own);
      step.rewards[i] = own.reward;
      step.terminated[i] = own.terminated ? 1 : 0;
      step.truncated[i] = own.truncated ? 1 : 0;
      step.skipped[i] = skipped.values[i];
      step.successes[i] =
          successes.values[i] < 0 ? std::nullopt : std::optional(successes.values[i] > 0);
      step.agent_rewards.resize(size_ * own.rewards.size());
      step.agent_terminations.resize(size_ * own.terminations.size());
      std::ranges::copy(own.rewards, step.agent_rewards.data() + i * own.rewards.size());
      std::ranges::copy(own.terminations,
                        step.agent_terminations.data() + i * own.terminations.size());
    }
  }

  /// The final observations come in one batch or several, in the order of their environments.
  void read_final_observations(VectorStep& step) const {
    std::size_t taken = 0;
    for (const nb::handle batch : call(held_->task.attr("final_observations"))) {
      const Observations seen(batch[0], batch[1], spaces_.observations);
      for (const Observation& one : seen.all()) {
        if (taken < ended_.size()) step.final_observations.set(ended_[taken], one);
        ++taken;
      }
    }
    require(taken == ended_.size(), "{} episodes ended, but the vector gave {} final observations",
            ended_.size(), taken);
  }

  int size_;
  std::string mode_;
  std::vector<int> ended_;
};

/// A built-in environment, for Python to call.
struct BoundEnv {
  explicit BoundEnv(nb::handle table)
      : env(env_of(table)), spaces{env->observation_space(), env->action_space()} {}

  nb::tuple step(nb::handle action) {
    const Step step = env->step(Actions(action, 1, spaces.actions).all()[0]);
    nb::dict info;
    if (step.success) info["is_success"] = *step.success;
    if (step.invalid) info["invalid"] = *step.invalid;
    return nb::make_tuple(to_python(step.observation, spaces.observations),
                          step.rewards.empty() ? nb::float_(step.reward) : make_row(step.rewards),
                          step.terminated, step.truncated, info);
  }

  [[nodiscard]] nb::object render() const {
    const std::optional<Picture> picture = env->render();
    if (!picture) return nb::none();
    return make_array<std::uint8_t>(picture->pixels, Shape{picture->height, picture->width, 3});
  }

  std::unique_ptr<Env> env;
  Spaces spaces;
};

}  // namespace

EnvChoice read_env_table(nb::handle table) {
  return read_env({Value::Table{{"env", to_value(table, "env")}}});
}

std::unique_ptr<Env> env_of(nb::handle task) {
  if (nb::isinstance<nb::dict>(task)) return make_env(read_env_table(task));
  return std::make_unique<PythonEnv>(task);
}

std::unique_ptr<VectorEnv> envs_of(const nb::list& tasks) {
  if (nb::hasattr(tasks[0], "autoreset_mode")) return std::make_unique<PythonVector>(tasks[0]);
  std::vector<std::unique_ptr<Env>> envs;
  for (const nb::handle task : tasks) envs.push_back(env_of(task));
  return make_vector_env(std::move(envs));
}

void bind_env(nb::module_& module) {
  nb::class_<BoundEnv>(module, "Env")
      .def(nb::init<nb::handle>())
      .def("spaces",
           [](const BoundEnv& bound) {
             return to_python(bound.spaces.observations, bound.spaces.actions);
           })
      .def(
          "reset",
          [](BoundEnv& bound, std::optional<std::uint64_t> seed) {
            return to_python(bound.env->reset(seed), bound.spaces.observations);
          },
          nb::arg("seed").none())
      .def("save_state",
           [](const BoundEnv& bound) {
             const std::optional<std::string> state = bound.env->save_state();
             require(state.has_value(), "this environment cannot save its state");
             return nb::bytes(state->data(), state->size());
           })
      .def("restore_state",
           [](BoundEnv& bound, const nb::bytes& state) {
             bound.env->restore_state({state.c_str(), state.size()});
           })
      .def("step", &BoundEnv::step)
      .def("render", &BoundEnv::render);
}

}  // namespace qflint::python
