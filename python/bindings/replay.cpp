#include "qflint/replay.hpp"

#include <algorithm>

#include "bindings/module.h"
#include "bindings/steps.h"
#include "core/require.h"
#include "core/space.h"
#include "nn/frames.h"
#include "replay/declare.h"

namespace qflint::python {
namespace {

/// The shape of a stored observation, after grey-scaling and resizing, in the space's axis order.
Shape stored_shape(const FramePart& part) {
  const std::vector<int>& given = part.space.shape;
  const ValueShape& frame = part.frame;
  Shape shape(given.begin(), given.end());
  if (frame.image) {
    const int images = given.size() == 4 ? given[0] : 1;
    shape = given.size() == 2 ? Shape{frame.height, frame.width}
            : part.space.channels == Channels::last
                ? Shape{frame.height, frame.width, frame.channels}
                : Shape{frame.planes / images, frame.height, frame.width};
    if (given.size() == 4) shape.insert(shape.begin(), images);
  }
  if (part.settings.stack > 1) shape.insert(shape.begin(), part.settings.stack);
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
    if (spaces_.observations.type != ElementType::parts) spaces_.observations.parts.clear();
    const Frames frames(spaces_.observations, options_.frames);
    for (const FramePart& part : frames.parts()) shapes_.push_back(stored_shape(part));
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
    // `Arrays` is a Batch or a PartBatch.
    const auto observations = [&]<class Arrays>(const Arrays& of, const Shape& shape) {
      const auto both = [&](const auto& now, const auto& next) {
        return std::pair(rows(now, shape), rows(next, shape));
      };
      return !of.pixels.empty()   ? both(of.pixels, of.next_pixels)
             : !of.tokens.empty() ? both(of.tokens, of.next_tokens)
                                  : both(of.observations, of.next_observations);
    };
    std::pair<nb::object, nb::object> seen = {nb::dict(), nb::dict()};
    if (batch.parts.empty()) seen = observations(batch, shapes_[0]);
    for (std::size_t i = 0; i < batch.parts.size(); ++i) {
      const auto [now, next] = observations(batch.parts[i], shapes_[i]);
      seen.first[spaces_.observations.parts[i].name.c_str()] = now;
      seen.second[spaces_.observations.parts[i].name.c_str()] = next;
    }
    nb::dict named;
    named["observations"] = seen.first;
    named["next_observations"] = seen.second;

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
  std::vector<Shape> shapes_;  ///< The stored shape of each observation part.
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
