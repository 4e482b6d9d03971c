#include "kernels/cases/sentences.h"

namespace qflint::kernels::cases {
namespace {

/// Enough that small cases leave some out, and few enough that large ones repeat them all.
constexpr int embedded_words = 23;

void check_embedding_forward(Trial& trial, TextShape shape) {
  const std::size_t width = shape.width;
  const Text text(trial, shape.rows, shape.steps, embedded_words);
  const std::vector<float> table = trial.floats(embedded_words * width);
  const auto output = trial.output("output", text.positions() * width);
  trial.run(EmbeddingForward{text.sentences(), shape.width, trial.input("table", table).data(),
                             output.data()});

  std::vector<Expected> expected(text.positions() * width);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    expected[i] = {table[text.token(i / width) * width + i % width]};
  }
  text.fill_padding(expected, unwritten);
  expect(output, expected);
}

void check_embedding_backward(Trial& trial, TextShape shape) {
  const std::size_t width = shape.width;
  const Text text(trial, shape.rows, shape.steps, embedded_words);
  const std::vector<float> grad = text.floats(width);
  const auto gradient = trial.output("table_gradient", embedded_words * width);
  trial.run(EmbeddingBackward{text.sentences(), shape.width, embedded_words,
                              trial.input("output_grad", grad).data(), gradient.data()});

  std::vector<Sum> expected(embedded_words * width);
  for (std::size_t i = 0; i < grad.size(); ++i) {
    const int word = text.token(i / width);
    if (word != padding_token) expected[word * width + i % width].add(grad[i]);
  }
  expect(gradient, totals(expected));
}

}  // namespace

void add_embedding(Table& table) {
  for (const TextShape shape : text_shapes) {
    table.add(EmbeddingForward::name, shape.name(),
              [=](Trial& trial) { check_embedding_forward(trial, shape); });
    table.add(EmbeddingBackward::name, shape.name(),
              [=](Trial& trial) { check_embedding_backward(trial, shape); });
  }
}

}  // namespace qflint::kernels::cases
