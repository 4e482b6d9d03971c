#include <fmt/core.h>

#include "bench.h"

namespace qflint::kernels::bench {
namespace {

constexpr int words = 102;
constexpr int steps = 30;
constexpr RecurrentShape shape = {.inputs = 20, .units = 100};
constexpr Factors commands = {2, {5, 8}};

struct Batch {
  int rows;
  int length;

  [[nodiscard]] std::size_t slots() const { return static_cast<std::size_t>(rows) * steps; }
  [[nodiscard]] double tokens() const { return rows * length; }

  Sentences put(Arena& arena) const {
    std::vector<std::int32_t> ids(slots(), padding_token);
    for (std::size_t i = 0; i < ids.size(); ++i) {
      if (static_cast<int>(i % steps) < length) ids[i] = 1 + arena.random.index(words - 1);
    }
    return {arena.put(ids), rows, steps};
  }
};

/// A backward pass uses up its tape, so it is timed together with the forward pass.
Work lstm(Arena& arena, Batch batch, bool backward) {
  const std::size_t slots = batch.slots();
  const std::size_t weights = static_cast<std::size_t>(shape.joined()) * shape.gates();
  const RecurrentLayer layer = {
      shape,
      arena.uniform(weights, -0.1, 0.1),
      {arena.zeros(slots * shape.joined()), arena.zeros(slots * shape.gates()),
       arena.zeros(slots * shape.units)}};
  const Sentences sentences = batch.put(arena);
  Work work = {
      .operations = {RecurrentForward{sentences, layer, arena.uniform(slots * shape.inputs),
                                      arena.zeros(slots * shape.units), backward}},
      .flops = (backward ? 6 : 2) * batch.tokens() * static_cast<double>(weights)};
  if (backward) {
    work.operations.emplace_back(
        RecurrentBackward{sentences, layer, arena.uniform(slots * shape.units),
                          arena.zeros(slots * shape.inputs), arena.zeros(weights)});
  }
  return work;
}

}  // namespace

void add_text() {
  for (const Batch batch : {Batch{1, steps}, {64, steps}, {64, steps / 3}}) {
    const std::string size = fmt::format("text/{}x{}", batch.rows, batch.length);
    add("lstm_forward/" + size, [=](Arena& arena) { return lstm(arena, batch, false); });
    add("lstm_forward_and_backward/" + size,
        [=](Arena& arena) { return lstm(arena, batch, true); });
  }

  // Each of these reads one array and writes another, and neither is larger than this.
  constexpr Batch batch = {64, steps};
  const auto add_pass = [=](const std::string& name, auto make) {
    add(name + "/text", [=](Arena& arena) -> Work {
      const std::size_t size = batch.slots() * shape.units;
      return {.operations = {make(batch.put(arena), arena.uniform(size), arena.zeros(size))},
              .items = batch.rows};
    });
  };
  add_pass(EmbeddingForward::name, [](Sentences sentences, const float* from, float* to) {
    return EmbeddingForward{sentences, shape.inputs, from, to};
  });
  add_pass(EmbeddingBackward::name, [](Sentences sentences, const float* from, float* to) {
    return EmbeddingBackward{sentences, shape.inputs, words, from, to};
  });
  add_pass(MeanPoolForward::name, [](Sentences sentences, const float* from, float* to) {
    return MeanPoolForward{sentences, shape.units, from, to};
  });
  add_pass(MeanPoolBackward::name, [](Sentences sentences, const float* from, float* to) {
    return MeanPoolBackward{sentences, shape.units, from, to};
  });
  add_pass(FactoredForward::name, [](Sentences sentences, const float* from, float* to) {
    return FactoredForward{commands, sentences.rows, from, to};
  });
  add_pass(FactoredBackward::name, [](Sentences sentences, const float* from, float* to) {
    return FactoredBackward{commands, sentences.rows, from, to};
  });
}

}  // namespace qflint::kernels::bench
