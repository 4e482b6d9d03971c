#include "bindings/steps.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/require.h"
#include "core/space.h"

namespace qflint::python {
namespace {

Observation view_text(nb::handle text) {
  require(PyUnicode_Check(text.ptr()), "expected an observation of text, but got {}",
          Py_TYPE(text.ptr())->tp_name);
  return view_utf8(text, "the observation");
}

/// Axes of length 1 do not affect the order of the values, so shapes are compared without them.
template <class Extents>
Shape without_ones(const Extents& shape) {
  Shape extents(shape.begin(), shape.end());
  std::erase(extents, 1);
  return extents;
}

/// Checks for one value a step, or with several agents a row of them. Axes of length 1 are ignored.
void expect_rows(std::span<const std::intptr_t> shape, std::size_t steps, std::size_t columns,
                 const char* what) {
  const Shape given = without_ones(shape);
  const Shape wanted = without_ones(Shape{std::intptr_t(steps), std::intptr_t(columns)});
  if (given == wanted) return;
  refuse("expected {} of shape {}, but got {}", what, spell_shape(wanted), spell_shape(shape));
}

template <class T>
Array<T> one_or_each(Array<T> array, std::size_t steps, const ActionSpace& space,
                     const char* what) {
  expect_rows(array.shape, steps, array.values.size() == steps ? 1 : agent_count(space), what);
  return array;
}

template <class T>
std::span<const T> row_of(const Array<T>& array, std::size_t row, std::size_t rows) {
  const std::size_t width = array.values.size() / rows;
  return array.values.subspan(row * width, width);
}

}  // namespace

Observations::Observations(nb::handle values, nb::handle mask, const ObservationSpace& space) {
  if (space.type == ElementType::parts || (!space.parts.empty() && PyDict_Check(values.ptr()))) {
    view_parts(values, space);
  } else if (space.type == ElementType::text) {
    view_texts(values);
  } else if (space.type == ElementType::uint8) {
    view_arrays(read_bytes(values, "the observation"), space);
  } else {
    view_arrays(read_floats(values, "the observation"), space);
  }
  require(!all().empty(), "the batch of observations is empty");
  if (!mask.is_none()) add_masks(mask);
}

template <class T>
void Observations::view_arrays(Array<T> array, const ObservationSpace& space) {
  is_batch_ = array.shape.size() == space.shape.size() + 1;
  if (!std::ranges::equal(array.shape.subspan(is_batch_ ? 1 : 0), space.shape)) {
    // A 1-D array for a space of one value is more often a mistake than a batch.
    const Shape wanted = without_ones(space.shape);
    is_batch_ = without_ones(array.shape) != wanted;
    if (is_batch_ && (array.shape.size() < 2 || without_ones(array.shape.subspan(1)) != wanted)) {
      refuse("expected an observation of shape {}, or a batch of them, but got {}",
             spell_shape(Shape(space.shape.begin(), space.shape.end())), spell_shape(array.shape));
    }
  }
  single_ = array.values;
  for (std::intptr_t row = 0; is_batch_ && row < array.shape[0]; ++row) {
    batch_.emplace_back(row_of(array, row, array.shape[0]));
  }
  values_ = std::move(array.owner);
}

void Observations::view_texts(nb::handle texts) {
  is_batch_ = !PyUnicode_Check(texts.ptr()) && !PyBytes_Check(texts.ptr()) &&
              PySequence_Check(texts.ptr()) != 0;
  values_ = is_batch_ ? nb::tuple(texts) : nb::borrow(texts);
  if (!is_batch_) {
    single_ = view_text(texts);
    return;
  }
  for (const nb::handle text : values_) batch_.push_back(view_text(text));
}

void Observations::view_parts(nb::handle parts, const ObservationSpace& space) {
  require(PyDict_Check(parts.ptr()), "expected a dictionary of the observation's parts, but got {}",
          Py_TYPE(parts.ptr())->tp_name);
  const auto given = nb::borrow<nb::dict>(parts);
  for (const PartSpace& part : space.parts) {
    const nb::str name(part.name.c_str());
    require(given.contains(name), "the observation has no part '{:.60}'", part.name);
    try {
      of_each_part_.emplace_back(nb::object(given[name]), nb::none(),
                                 ObservationSpace{part.shape, part.type});
    } catch (const InputError& error) {
      refuse("in the part '{:.60}', {}", part.name, error.what());
    }
    require(of_each_part_.back().all().size() == of_each_part_[0].all().size(),
            "the observation's parts are batches of different lengths");
  }
  // A part may look like a batch of one.
  is_batch_ = std::ranges::all_of(of_each_part_, &Observations::is_batch);
  const std::size_t rows = of_each_part_[0].all().size();
  const std::size_t count = space.parts.size();
  for (std::size_t i = 0; i < rows * count; ++i) {
    parts_.push_back({space.parts[i % count].name, of_each_part_[i % count].all()[i / count]});
  }
  for (std::size_t row = 0; row < rows; ++row) {
    batch_.push_back(Observation::of_parts(std::span(parts_).subspan(row * count, count)));
  }
  single_ = batch_[0];
}

void Observations::add_masks(nb::handle masks) {
  Array<std::uint8_t> legal = read_flags(masks, "the mask");
  const std::size_t rows = all().size();
  const bool fits = rows > 1 ? legal.shape.size() == 2 && std::cmp_equal(legal.shape[0], rows)
                             : !legal.shape.empty() && without_ones(legal.shape).size() <= 1;
  if (!fits || legal.values.empty()) {
    refuse("expected a mask for each of {} observations, but got one of shape {}", rows,
           spell_shape(legal.shape));
  }
  single_ = single_.with_mask(legal.values);
  for (std::size_t row = 0; row < batch_.size(); ++row) {
    batch_[row] = batch_[row].with_mask(row_of(legal, row, rows));
  }
  masks_ = std::move(legal.owner);
}

Outcomes::Outcomes(nb::handle rewards, nb::handle terminated, nb::handle truncated,
                   std::size_t steps, const ActionSpace& space)
    : rewards_(one_or_each(read_floats(rewards, "the reward"), steps, space, "rewards")),
      terminated_(one_or_each(read_bits(terminated, "terminated"), steps, space, "terminated")),
      truncated_(one_or_each(read_flags(truncated, "truncated"), steps, space, "truncated")),
      steps_(steps) {
  if (terminated_.values.size() == steps) return;
  for (const std::uint8_t end : terminated_.values) {
    terminations_.push_back(end == Transition::absent + 1 ? Transition::absent : end);
  }
}

Transition Outcomes::of(std::size_t step) const {
  const std::span<const float> rewards = row_of(rewards_, step, steps_);
  const std::span<const std::uint8_t> ends = row_of(terminated_, step, steps_);
  Transition outcome;
  outcome.reward = std::reduce(rewards.begin(), rewards.end()) / static_cast<float>(rewards.size());
  outcome.terminated = std::ranges::all_of(ends, [&](std::uint8_t end) {
    return end != 0 && (end != Transition::absent || ends.size() == 1);
  });
  outcome.truncated = std::ranges::any_of(row_of(truncated_, step, steps_), std::identity());
  if (rewards.size() > 1) outcome.rewards = rewards;
  if (ends.size() > 1)
    outcome.terminations = std::span(terminations_).subspan(step * ends.size(), ends.size());
  return outcome;
}

Actions::Actions(nb::handle actions, std::size_t count, const ActionSpace& space) {
  if (space.continuous()) {
    Array<float> values = read_floats(actions, "the action");
    expect_rows(values.shape, count, space.low.size(), "actions");
    for (std::size_t row = 0; row < count; ++row) actions_.emplace_back(row_of(values, row, count));
    values_ = std::move(values.owner);
    return;
  }
  const Array<std::int64_t> choices = read_choices(actions, "the action");
  expect_rows(choices.shape, count, 1, "actions");
  for (const std::int64_t choice : choices.values) {
    require(std::in_range<int>(choice), "action {} is not among 0 to {}", choice, space.count - 1);
    actions_.emplace_back(static_cast<int>(choice));
  }
}

Transitions::Transitions(const nb::tuple& parts, nb::handle skip, const Spaces& spaces)
    : observations_(parts[0], parts[1], spaces.observations),
      next_observations_(parts[3], parts[4], spaces.observations),
      actions_(parts[2], observations_.all().size(), spaces.actions),
      outcomes_(parts[5], parts[6], parts[7], observations_.all().size(), spaces.actions),
      transitions_(observations_.all().size()) {
  const std::size_t count = transitions_.size();
  require(next_observations_.all().size() == count, "there are {} observations but {} next ones",
          count, next_observations_.all().size());
  for (std::size_t i = 0; i < count; ++i) {
    transitions_[i] = {observations_.all()[i], actions_.all()[i], 0, next_observations_.all()[i]};
    outcomes_.fill(i, transitions_[i]);
  }
  if (skip.is_none()) return;
  const Array<std::uint8_t> skipped = read_flags(skip, "skip");
  expect_rows(skipped.shape, count, 1, "skip");
  for (std::size_t i = 0; i < count; ++i) transitions_[i].skipped = skipped.values[i] != 0;
}

nb::object to_python(Action action) {
  return action.values.empty() ? nb::int_(action.index) : make_row(action.values);
}

nb::object to_python(std::span<const Action> actions, const ActionSpace& space) {
  std::vector<std::int64_t> choices;
  std::vector<float> values;
  for (const Action& action : actions) {
    choices.push_back(action.index);
    for (const float value : action.values) values.push_back(value);
  }
  if (!space.continuous()) return make_row<std::int64_t>(choices);
  return make_array<float>(values, Shape{std::ssize(actions), std::ssize(space.low)});
}

nb::object to_python(const Observation& observation, const ObservationSpace& space) {
  if (space.type == ElementType::text)
    return nb::str(observation.text().data(), observation.text().size());
  const Shape shape(space.shape.begin(), space.shape.end());
  return space.type == ElementType::uint8 ? make_array(observation.pixels(), shape)
                                          : make_array(observation.floats(), shape);
}

}  // namespace qflint::python
