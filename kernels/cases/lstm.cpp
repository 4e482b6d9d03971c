#include <numeric>

#include "kernels/cases/sentences.h"

namespace qflint::kernels::cases {
namespace {

/// A worst-case bound would grow with every step until it caught nothing. The real error does not,
/// since the gates forget it; so this allows what `finite_differences` does.
std::vector<Expected> near_in_scale(const std::vector<double>& values) {
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  std::vector<Expected> expected;
  expected.reserve(values.size());
  for (const double value : values) expected.push_back({value, 64 * ulp * largest});
  return expected;
}

/// A random layer and batch, with ops/lstm.h in double precision. Padded steps stay zero.
class LstmTrial {
 public:
  LstmTrial(Trial& trial, TextShape size, int units)
      : trial_(trial), text_(trial, size.rows, size.steps), shape_{size.width, units} {
    const double bound = 2 / std::sqrt(shape_.joined());
    const auto weights = trial.input("weights", trial.floats(joined_ * gates_, -bound, bound));
    const auto input = trial.input("input", text_.floats(inputs_));
    w_ = doubles(weights.values());
    x_ = doubles(input.values());
    const std::size_t slots = text_.positions();
    const LstmTape tape = {trial.output("joined", slots * joined_).data(),
                           trial.output("gates", slots * gates_).data(),
                           trial.output("cells", slots * units_).data()};
    hidden_ = trial.output("hidden", slots * units_);
    op_ = {text_.sentences(), {shape_, weights.data(), tape}, input.data(), hidden_.data()};
  }

  void check_forward(bool for_backward) {
    op_.for_backward = for_backward;
    trial_.run(op_);
    forward();
    expect_at_real_steps(hidden_, near_in_scale(h_));
  }

  void check_backward(bool by_differences) {
    const auto from_above = trial_.input("hidden_grad", text_.floats(units_));
    const auto dx = trial_.output("input_grad", x_.size());
    const auto dw = trial_.output("weight_gradient", w_.size());
    trial_.run(op_);
    trial_.run(LstmBackward{op_.sentences, op_.layer, from_above.data(), dx.data(), dw.data()});

    std::vector<double> dh = doubles(from_above.values());
    text_.fill_padding(dh, 0.0);
    if (by_differences) {
      const auto loss = [&] {
        forward();
        return std::inner_product(h_.begin(), h_.end(), dh.begin(), 0.0);
      };
      expect_at_real_steps(dx, finite_differences(x_, loss));
      expect(dw, finite_differences(w_, loss));
    } else {
      forward();
      backward(dh);
      expect_at_real_steps(dx, near_in_scale(dx_));
      expect(dw, near_in_scale(dw_));
    }
  }

 private:
  void expect_at_real_steps(const Array<float>& got, std::vector<Expected> expected) const {
    text_.fill_padding(expected, unwritten);
    expect(got, expected);
  }

  [[nodiscard]] bool is_first(std::size_t at) const { return at % op_.sentences.steps == 0; }

  [[nodiscard]] double v(std::size_t at, std::size_t k) const {
    if (k < inputs_) return x_[at * inputs_ + k];
    if (k >= inputs_ + units_) return 1;
    return is_first(at) ? 0 : h_[(at - 1) * units_ + k - inputs_];
  }

  [[nodiscard]] std::array<double, 4> gates_of(std::size_t at, std::size_t j) const {
    const auto z = [&](std::size_t gate) { return z_[at * gates_ + gate * units_ + j]; };
    const auto logistic = [](double value) { return 1 / (1 + std::exp(-value)); };
    return {logistic(z(0)), logistic(z(1)), std::tanh(z(2)), logistic(z(3))};
  }

  void forward() {
    z_.assign(text_.positions() * gates_, 0);
    c_.assign(text_.positions() * units_, 0);
    h_ = c_;
    for (std::size_t at = 0; at < text_.positions(); ++at) {
      if (text_.token(at) == padding_token) continue;
      for (std::size_t k = 0; k < joined_; ++k) {
        const double input = v(at, k);
        for (std::size_t j = 0; j < gates_; ++j) z_[at * gates_ + j] += input * w_[k * gates_ + j];
      }
      for (std::size_t j = 0, here = at * units_; j < units_; ++j, ++here) {
        const auto [i, f, g, o] = gates_of(at, j);
        c_[here] = (is_first(at) ? 0 : f * c_[here - units_]) + i * g;
        h_[here] = o * std::tanh(c_[here]);
      }
    }
  }

  void backward(std::vector<double> dh) {
    dx_.assign(x_.size(), 0);
    dw_.assign(w_.size(), 0);
    std::vector<double> dc(dh.size());
    std::vector<double> dz(gates_);
    for (std::size_t at = text_.positions(); at-- > 0;) {
      if (text_.token(at) == padding_token) continue;
      for (std::size_t j = 0, here = at * units_; j < units_; ++j, ++here) {
        const auto [i, f, g, o] = gates_of(at, j);
        dc[here] += dh[here] * o / std::pow(std::cosh(c_[here]), 2);
        dz[j] = dc[here] * g * i * (1 - i);
        dz[units_ + j] = is_first(at) ? 0 : dc[here] * c_[here - units_] * f * (1 - f);
        dz[2 * units_ + j] = dc[here] * i * (1 - g * g);
        dz[3 * units_ + j] = dh[here] * h_[here] * (1 - o);
        if (!is_first(at)) dc[here - units_] = f * dc[here];
      }
      for (std::size_t k = 0; k < joined_; ++k) {
        const double input = v(at, k);
        for (std::size_t j = 0; j < gates_; ++j) dw_[k * gates_ + j] += input * dz[j];
        const double dv = std::inner_product(dz.begin(), dz.end(), &w_[k * gates_], 0.0);
        if (k < inputs_) {
          dx_[at * inputs_ + k] = dv;
        } else if (k < inputs_ + units_ && !is_first(at)) {
          dh[(at - 1) * units_ + k - inputs_] += dv;
        }
      }
    }
  }

  Trial& trial_;
  Text text_;
  LstmShape shape_;
  std::size_t inputs_ = shape_.inputs;
  std::size_t units_ = shape_.units;
  std::size_t joined_ = shape_.joined();
  std::size_t gates_ = shape_.gates();
  Array<float> hidden_;
  LstmForward op_ = {};
  std::vector<double> w_, x_, z_, c_, h_, dx_, dw_;
};

}  // namespace

void add_lstm(Table& table) {
  struct Size {
    TextShape text;
    int units;
  };
  // The last two are shared among threads. The last is wider than a block of CUDA threads, and no
  // GPU's shared memory holds all of its weights.
  for (const Size size : {Size{{1, 1, 1}, 1},
                          {{1, 30, 5}, 19},
                          {{1, 70, 3}, 12},
                          {{3, 4, 3}, 2},
                          {{4, 6, 2}, 9},
                          {{19, 5, 7}, 16},
                          {{14, 11, 20}, 100},
                          {{9, 7, 3}, 131}}) {
    const std::string name = fmt::format("{}, {} units", size.text.name(), size.units);
    const auto add = size.units < 100 ? &Table::add : &Table::add_aligned;
    for (const bool for_backward : {true, false}) {
      (table.*add)(LstmForward::name, for_backward ? name : name + ", no tape", [=](Trial& trial) {
        LstmTrial(trial, size.text, size.units).check_forward(for_backward);
      });
    }
    (table.*add)(LstmBackward::name, name, [=](Trial& trial) {
      LstmTrial(trial, size.text, size.units).check_backward(/*by_differences=*/size.units < 10);
    });
  }
}

}  // namespace qflint::kernels::cases
