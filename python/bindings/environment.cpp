#include "bindings/environment.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "bindings/module.h"
#include "bindings/steps.h"
#include "core/require.h"
#include "core/space.h"
#include "train/config.h"
#include "train/hosted_env.h"

namespace qflint::python {
namespace {

class PythonEnv final : public HostedEnv {
 public:
  explicit PythonEnv(nb::handle task)
      : spaces_(read_spaces(call(task.attr("spaces").attr("for_engine")),
                            task.attr("spaces").attr("judge"))),
        note_(nb::cast<std::string>(call(task.attr("spaces").attr("note")))),
        team_size_(std::max(static_cast<int>(nb::tuple(task.attr("spaces").attr("team")).size()),
                            agent_count(spaces_.actions))),
        held_(Held{task.attr("describe"), task.attr("warnings"), task.attr("reset"),
                   task.attr("step"), task.attr("render"), nb::getattr(task, "send", nb::none())}) {
  }
  PythonEnv(const PythonEnv&) = delete;
  PythonEnv& operator=(const PythonEnv&) = delete;

  ~PythonEnv() override {
    const WithGil gil;
    held_.reset();
  }

  [[nodiscard]] ObservationSpace observation_space() const override { return spaces_.observations; }
  [[nodiscard]] ActionSpace action_space() const override { return spaces_.actions; }
  [[nodiscard]] std::string spaces_note() const override { return note_; }
  [[nodiscard]] bool restarted() const override { return restarted_; }
  [[nodiscard]] int team_size() const override { return team_size_; }

  [[nodiscard]] std::map<std::string, std::string> task() const override {
    const WithGil gil;
    return nb::cast<std::map<std::string, std::string>>(call(held_->describe));
  }

  [[nodiscard]] std::vector<Warning> warnings() const override {
    const WithGil gil;
    std::vector<Warning> found;
    for (const auto [kind, message] : nb::borrow<nb::dict>(held_->warnings)) {
      found.push_back({nb::cast<std::string>(kind), nb::cast<std::string>(message)});
    }
    return found;
  }

  Observation reset(std::optional<std::uint64_t> seed) override {
    const WithGil gil;
    return see(nb::tuple(call(held_->reset, seed)));
  }

  void send(Action action) override {
    if (held_->send.is_none()) return;
    const WithGil gil;
    call(held_->send, to_python(action));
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
    const nb::object picture = call(held_->render);
    if (picture.is_none()) return {};
    const Array<std::uint8_t> pixels = read_bytes(picture, "the environment's picture");
    require(pixels.shape.size() == 3 && pixels.shape[2] == 3 && !pixels.values.empty(),
            "a picture is height x width x 3, not {}", spell_shape(pixels.shape));
    return Picture{static_cast<int>(pixels.shape[0]),
                   static_cast<int>(pixels.shape[1]),
                   {pixels.values.begin(), pixels.values.end()}};
  }

 private:
  /// What may be touched only with the GIL.
  struct Held {
    nb::object describe, warnings, reset, step, render, send;
    std::optional<Observations> latest = {};
    std::optional<Outcomes> outcomes = {};
    Array<float> own_rewards = {};
  };

  Observation see(const nb::tuple& result) {
    const Observations& seen = held_->latest.emplace(result[0], result[1], spaces_.observations);
    require(seen.all().size() == 1,
            "the environment gave a batch of observations where one was due");
    // An evaluation that borrows the environment may write over its mask.
    const Observation& observation = seen.all()[0];
    mask_.assign(observation.mask().begin(), observation.mask().end());
    return observation.with_mask(mask_);
  }

  Spaces spaces_;
  std::string note_;
  int team_size_;
  std::optional<Held> held_;
  std::vector<std::uint8_t> mask_;
  bool restarted_ = false;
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
             const std::string state = bound.env->save_state().value();
             return nb::bytes(state.data(), state.size());
           })
      .def("restore_state",
           [](BoundEnv& bound, const nb::bytes& state) {
             bound.env->restore_state({state.c_str(), state.size()});
           })
      .def("step", &BoundEnv::step)
      .def("render", &BoundEnv::render);
}

}  // namespace qflint::python
