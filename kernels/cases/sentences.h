// Random sentences, for the cases of the operations that read them.
#pragma once

#include <algorithm>
#include <limits>

#include "kernels/cases/table.h"

namespace qflint::kernels::cases {

/// What a padded step's output must be.
inline constexpr Expected unwritten = {.tolerance = -1, .may_be_unwritten = true};

struct TextShape {
  int rows;
  int steps;
  int width;

  [[nodiscard]] std::string name() const {
    return fmt::format("{} sentences of up to {} steps of {}", rows, steps, width);
  }
};

inline constexpr std::array<TextShape, 5> text_shapes = {
    {{1, 1, 1}, {1, 9, 17}, {3, 4, 3}, {17, 7, 20}, {65, 33, 5}}};

/// Sentences of mixed lengths. The last is full, and with three or more the second is empty.
class Text {
 public:
  Text(Trial& trial, int rows, int steps, int words = 9)
      : trial_(trial), tokens_(static_cast<std::size_t>(rows) * steps, padding_token) {
    for (int row = 0; row < rows; ++row) {
      const int length = row == rows - 1 ? steps : row == 1 ? 0 : 1 + trial.index(steps);
      lengths_.push_back(length);
      for (int t = 0; t < length; ++t) tokens_[row * steps + t] = 1 + trial.index(words - 1);
    }
    sentences_ = {trial.input("tokens", tokens_).data(), rows, steps};
  }

  [[nodiscard]] const Sentences& sentences() const { return sentences_; }
  [[nodiscard]] std::size_t positions() const { return tokens_.size(); }
  [[nodiscard]] int token(std::size_t position) const { return tokens_[position]; }
  [[nodiscard]] int length(std::size_t row) const { return lengths_[row]; }

  /// Random values for [rows][steps][width], with NaN at the padded steps.
  [[nodiscard]] std::vector<float> floats(std::size_t width) const {
    std::vector<float> values = trial_.floats(positions() * width);
    fill_padding(values, std::numeric_limits<float>::quiet_NaN());
    return values;
  }

  template <class T>
  void fill_padding(std::vector<T>& values, const T& padding) const {
    const std::size_t width = values.size() / positions();
    for (std::size_t at = 0; at < positions(); ++at) {
      if (tokens_[at] == padding_token) std::fill_n(&values[at * width], width, padding);
    }
  }

 private:
  Trial& trial_;
  std::vector<std::int32_t> tokens_;
  std::vector<int> lengths_;
  Sentences sentences_ = {};
};

}  // namespace qflint::kernels::cases
