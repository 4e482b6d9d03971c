#include "qflint/replay.hpp"

#include <algorithm>

#include "bindings/module.h"
#include "bindings/steps.h"
#include "core/require.h"
#include "core/space.h"
#include "nn/preprocessor.h"
#include "replay/declare.h"

namespace qflint::python {
namespace {

/// Of one observation as it is stored: after grey-scaling and resizing, in the space's own order.
Shape stored_shape(const ObservationSpace& space, const FrameSettings& frames) {
  const FrameShape frame = frame_shape(space, frames);
  Shape shape(space.shape.begin(), space.shape.end());
  if (frame.picture) {
    shape = space.shape.size() == 2            ? Shape{frame.height, frame.width}
            : space.channels == Channels::last ? Shape{frame.height, frame.width, frame.channels}
                                               : Shape{frame.planes, frame.height, frame.width};
  }
  if (frames.stack > 1) shape.insert(shape.begin(), frames.stack);
  return shape;
}

class BoundReplay {
 public:
  BoundReplay(nb::handle tables, nb::handle judge, nb::handle settings, nb::handle td_errors)
      : spaces_(read_spaces(tables, judge)) {
    read_settings(settings, declare_experience(options_));
    if (!td_errors.is_none()) {
      options_.td_errors = [this, function = share(td_errors)](const Batch& batch,
                                                               std::span<float> errors) {
        const WithGil gil;
        const Array<float> given =
            read_floats(call(*function, fields(batch)), "what td_errors gave");
        require(given.values.size() == errors.size(), "td_errors gave {} values for {} transitions",
                given.values.size(), errors.size());
        std::ranges::copy(given.values, errors.begin());
      };
    }
    replay_.emplace(spaces_.observations, spaces_.actions, options_);
    observation_shape_ = stored_shape(spaces_.observations, options_.frames);
  }

  void add(const nb::tuple& parts, nb::handle skip, int environment) {
    const Transitions transitions(parts, skip, spaces_);
    const std::int64_t last = environment + std::ssize(transitions.all()) - 1;
    require(environment >= 0 && last < options_.environments, "environment {} is not among 0 to {}",
            environment < 0 ? environment : last, options_.environments - 1);
    const Turn turn = take_turn(mutex_, "replay");
    for (const Transition& transition : transitions.all()) replay_->add(transition, environment++);
  }

  int size() {
    const Turn turn = take_turn(mutex_, "replay");
    return replay_->size();
  }

  nb::list warnings() {
    const Turn turn = take_turn(mutex_, "replay");
    return to_python(replay_->warnings());
  }

  nb::dict sample() {
    const Turn turn = take_turn(mutex_, "replay");
    return fields([&]() -> const Batch& {
      const WithoutGil released;
      return replay_->sample();
    }());
  }

  void update_priorities(nb::handle slots, nb::handle tickets, nb::handle td_errors) {
    const Array<std::int64_t> places = read_integers(slots, "the batch's slots");
    const Array<std::int64_t> proofs = read_integers(tickets, "the batch's tickets");
    Batch batch;
    batch.slots.assign(places.values.begin(), places.values.end());
    batch.tickets.assign(proofs.values.begin(), proofs.values.end());
    const Array<float> errors = read_floats(td_errors, "td_errors");
    const Turn turn = take_turn(mutex_, "replay");
    replay_->update_priorities(batch, errors.values);
  }

 private:
  [[nodiscard]] nb::dict fields(const Batch& batch) const {
    const auto rows = [&]<class T>(const std::vector<T>& values, Shape shape = {}) {
      shape.insert(shape.begin(), batch.rows);
      return make_array<T>(values, shape);
    };
    nb::dict named;
    const auto observations = [&](const auto& now, const auto& next) {
      if (now.empty()) return;
      named["observations"] = rows(now, observation_shape_);
      named["next_observations"] = rows(next, observation_shape_);
    };
    observations(batch.observations, batch.next_observations);
    observations(batch.pixels, batch.next_pixels);
    observations(batch.tokens, batch.next_tokens);

    const ActionSpace& actions = spaces_.actions;
    const Shape each_agent = agent_count(actions) > 1 ? Shape{agent_count(actions)} : Shape{};
    named["actions"] =
        actions.continuous()
            ? rows(batch.action_values, {std::ssize(actions.low)})
            : rows(std::vector<std::int64_t>(batch.actions.begin(), batch.actions.end()));
    named["returns"] = rows(batch.returns, each_agent);
    named["discounts"] = rows(batch.discounts, each_agent);
    named["next_masks"] = actions.masked
                              ? rows(batch.next_masks, {actions.count}).attr("astype")("bool")
                              : nb::none();
    named["weights"] = rows(batch.weights);
    named["slots"] = rows(batch.slots);
    named["tickets"] = rows(batch.tickets);
    return named;
  }

  Spaces spaces_;
  ReplayOptions options_;
  std::optional<Replay> replay_;
  Shape observation_shape_;
  std::recursive_mutex mutex_;
};

}  // namespace

void bind_replay(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<BoundReplay>(module, "Replay")
      .def(nb::init<nb::handle, nb::handle, nb::handle, nb::handle>(), "spaces"_a, "judge"_a,
           "settings"_a, "td_errors"_a.none())
      .def("add", &BoundReplay::add, "transitions"_a, "skip"_a.none(), "environment"_a)
      .def("size", &BoundReplay::size)
      .def("warnings", &BoundReplay::warnings)
      .def("sample", &BoundReplay::sample)
      .def("update_priorities", &BoundReplay::update_priorities);
}

}  // namespace qflint::python
