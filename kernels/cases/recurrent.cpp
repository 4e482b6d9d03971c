#include <numeric>

#include "kernels/cases/sentences.h"

namespace qflint::kernels::cases {
namespace {

/// A worst-case bound would grow with every step until it caught nothing. The real error does not,
/// since the gates forget it; so this allows what `finite_differences` does. A device that rounds
/// its matmuls' operands to 8 bits is allowed four of its own roundings.
std::vector<Expected> near_in_scale(const std::vector<double>& values, Precision precision) {
  const double share = precision == Precision::bf16 ? 4 * 0x1p-8 : 64 * ulp;
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  std::vector<Expected> expected;
  expected.reserve(values.size());
  for (const double value : values) expected.push_back({value, share * largest});
  return expected;
}

struct RecurrentCase {
  TextShape size;
  int units;
  RecurrentCell cell;
  bool episodes;  ///< With flags, states and a burn-in; or else sentences.
};

/// A random layer and batch, with ops/recurrent.h in double precision. Padded steps stay zero.
class RecurrentTrial {
 public:
  RecurrentTrial(Trial& trial, RecurrentCase wanted)
      : trial_(trial), shape_{wanted.size.width, wanted.units, wanted.cell} {
    const auto [rows, steps, width] = wanted.size;
    const std::size_t slots = static_cast<std::size_t>(rows) * steps;
    flags_.resize(slots);
    first_.resize(rows * state_);
    if (wanted.episodes) {
      op_.sentences = {nullptr, rows, steps};
      add_memory();
    } else {
      op_.sentences = text_.emplace(trial, rows, steps).sentences();
    }
    const double bound = 2 / std::sqrt(shape_.joined());
    const auto weights = trial.input("weights", trial.floats(joined_ * gates_, -bound, bound));
    const auto input = trial.input("input", for_each_step(inputs_));
    w_ = doubles(weights.values());
    x_ = doubles(input.values());
    hidden_ = trial.output("hidden", slots * units_);
    op_.layer = {shape_,
                 weights.data(),
                 {trial.output("joined", slots * joined_).data(),
                  trial.output("gates", slots * sums_).data(),
                  trial.output("previous", slots * units_).data()}};
    op_.input = input.data();
    op_.hidden = hidden_.data();
  }

  void check_forward(bool for_backward) {
    op_.for_backward = for_backward;
    trial_.run(op_);
    forward();
    expect_at_real_steps(hidden_, near_in_scale(h_, trial_.precision()));
    if (!text_) expect(after_, near_in_scale(states_, trial_.precision()));
  }

  void check_backward(bool by_differences, bool with_input_grad) {
    const auto from_above = trial_.input("hidden_grad", for_each_step(units_));
    const auto dx = with_input_grad ? trial_.output("input_grad", x_.size()) : Array<float>();
    const auto dw = trial_.output("weight_gradient", w_.size());
    trial_.run(op_);
    trial_.run(RecurrentBackward{op_.sentences, op_.layer, from_above.data(), dx.data(), dw.data(),
                                 op_.memory});

    std::vector<double> dh = doubles(from_above.values());
    if (text_) text_->fill_padding(dh, 0.0);
    forward();
    backward(dh);
    const auto loss = [&] {
      forward();
      return std::inner_product(h_.begin(), h_.end(), dh.begin(), 0.0);
    };
    expect(dw,
           by_differences ? finite_differences(w_, loss) : near_in_scale(dw_, trial_.precision()));
    if (!with_input_grad) return;
    expect_at_real_steps(
        dx, by_differences ? finite_differences(x_, loss) : near_in_scale(dx_, trial_.precision()));
  }

 private:
  /// Bits that mean nothing here are set at random too. One step works in place, as an actor's
  /// does.
  void add_memory() {
    for (std::uint8_t& flags : flags_) {
      flags = trial_.chance(0.2) ? StepFlag::starts : trial_.chance(0.2) ? StepFlag::skipped : 0;
      flags |= trial_.chance(0.5) ? StepFlag::ended : 0;
    }
    const Layout rows = {.columns = shape_.state()};
    const std::vector<float> first = trial_.floats(first_.size());
    const bool in_place = op_.sentences.steps == 1;
    first_ = doubles(first);
    after_ = in_place ? trial_.state("states", first, rows)
                      : trial_.output("after", flags_.size() * state_, rows);
    op_.memory = {trial_.input("flags", flags_).data(),
                  (in_place ? after_ : trial_.input("first", first, rows)).matrix(),
                  after_.matrix(), op_.sentences.steps / 3};
  }

  std::vector<float> for_each_step(std::size_t width) {
    return text_ ? text_->floats(width) : trial_.floats(flags_.size() * width);
  }

  void expect_at_real_steps(const Array<float>& got, std::vector<Expected> expected) const {
    if (text_) text_->fill_padding(expected, unwritten);
    expect(got, expected);
  }

  [[nodiscard]] bool is_padding(std::size_t at) const {
    return text_ && text_->token(at) == padding_token;
  }
  [[nodiscard]] bool has(std::size_t at, int flag) const { return (flags_[at] & flag) != 0; }

  /// Value j of the state that a step starts from.
  [[nodiscard]] double before(std::size_t at, std::size_t j) const {
    const std::size_t steps = op_.sentences.steps;
    if (has(at, StepFlag::starts)) return 0;
    return at % steps == 0 ? first_[at / steps * state_ + j] : states_[(at - 1) * state_ + j];
  }

  [[nodiscard]] double v(std::size_t at, std::size_t k) const {
    if (k < inputs_) return x_[at * inputs_ + k];
    return k - hidden_at_ < units_ ? before(at, k - hidden_at_) : 1;
  }

  /// Where in z the sums start that a row of W adds to.
  [[nodiscard]] std::size_t sums_of(std::size_t k) const {
    return gru_ && k > inputs_ ? gates_ : 0;
  }

  /// i, f, g and o; or r, u, n and b_n.
  [[nodiscard]] std::array<double, 4> gates_of(std::size_t at, std::size_t j) const {
    const auto z = [&](std::size_t gate) { return z_[at * sums_ + gate * units_ + j]; };
    const auto logistic = [](double value) { return 1 / (1 + std::exp(-value)); };
    if (!gru_) return {logistic(z(0)), logistic(z(1)), std::tanh(z(2)), logistic(z(3))};
    const double r = logistic(z(0) + z(3));
    return {r, logistic(z(1) + z(4)), std::tanh(z(2) + r * z(5)), z(5)};
  }

  void forward() {
    z_.assign(flags_.size() * sums_, 0);
    h_.assign(flags_.size() * units_, 0);
    states_.assign(flags_.size() * state_, 0);
    for (std::size_t at = 0; at < flags_.size(); ++at) {
      if (is_padding(at)) continue;
      for (std::size_t k = 0; k < joined_; ++k) {
        const double input = v(at, k);
        double* z = &z_[at * sums_ + sums_of(k)];
        for (std::size_t j = 0; j < gates_; ++j) z[j] += input * w_[k * gates_ + j];
      }
      double* state = &states_[at * state_];
      for (std::size_t j = 0; j < state_; ++j) state[j] = before(at, j);
      for (std::size_t j = 0; j < units_ && !has(at, StepFlag::skipped); ++j) {
        const auto [i, f, g, o] = gates_of(at, j);
        if (!gru_) state[units_ + j] = f * state[units_ + j] + i * g;
        state[j] = gru_ ? (1 - f) * g + f * state[j] : o * std::tanh(state[units_ + j]);
      }
      std::copy_n(state, units_, &h_[at * units_]);
    }
  }

  /// Fills dz, and turns the gradient of a unit's state into its direct part of the one before.
  void unit_backward(std::size_t at, std::size_t j, double* dz, double* ds) const {
    const auto [i, f, g, o] = gates_of(at, j);
    const double dh = ds[0];
    if (gru_) {
      dz[2 * units_] = dh * (1 - f) * (1 - g * g);
      dz[5 * units_] = dz[2 * units_] * i;
      dz[0] = dz[3 * units_] = dz[2 * units_] * o * i * (1 - i);
      dz[units_] = dz[4 * units_] = dh * (before(at, j) - g) * f * (1 - f);
      ds[0] = dh * f;
      return;
    }
    const double dc =
        ds[units_] + dh * o / std::pow(std::cosh(states_[at * state_ + units_ + j]), 2);
    dz[0] = dc * g * i * (1 - i);
    dz[units_] = dc * before(at, units_ + j) * f * (1 - f);
    dz[2 * units_] = dc * i * (1 - g * g);
    dz[3 * units_] = dh * h_[at * units_ + j] * (1 - o);
    ds[0] = 0;
    ds[units_] = f * dc;
  }

  void backward(const std::vector<double>& dh) {
    dx_.assign(x_.size(), 0);
    dw_.assign(w_.size(), 0);
    std::vector<double> ds(state_);
    std::vector<double> dz(sums_);
    for (std::size_t at = flags_.size(); at-- > 0;) {
      const auto t = static_cast<int>(at % op_.sentences.steps);
      const bool learns = !is_padding(at) && !has(at, StepFlag::skipped) && t >= op_.memory.burn_in;
      for (std::size_t j = 0; j < units_ && learns; ++j) {
        ds[j] += dh[at * units_ + j];
        unit_backward(at, j, &dz[j], &ds[j]);
      }
      for (std::size_t k = 0; k < joined_ && learns; ++k) {
        const double* own = &dz[sums_of(k)];
        const double input = v(at, k);
        for (std::size_t j = 0; j < gates_; ++j) dw_[k * gates_ + j] += input * own[j];
        const double dv = std::inner_product(own, own + gates_, &w_[k * gates_], 0.0);
        if (k < inputs_) dx_[at * inputs_ + k] = dv;
        if (k - hidden_at_ < units_) ds[k - hidden_at_] += dv;
      }
      if (!learns || t == 0 || has(at, StepFlag::starts)) std::ranges::fill(ds, 0);
    }
  }

  Trial& trial_;
  RecurrentShape shape_;
  bool gru_ = shape_.is_gru();
  std::size_t inputs_ = shape_.inputs;
  std::size_t units_ = shape_.units;
  std::size_t joined_ = shape_.joined();
  std::size_t hidden_at_ = shape_.hidden_at();
  std::size_t gates_ = shape_.gates();
  std::size_t sums_ = shape_.sums();
  std::size_t state_ = shape_.state();
  std::optional<Text> text_;
  std::vector<std::uint8_t> flags_;
  Array<float> hidden_, after_;
  RecurrentForward op_ = {};
  std::vector<double> w_, x_, first_, z_, states_, h_, dx_, dw_;
};

void add_recurrent_case(Table& table, RecurrentCase wanted) {
  const auto [rows, steps, width] = wanted.size;
  const std::string name = fmt::format(
      "{}, {} units{}",
      wanted.episodes ? fmt::format("{} sequences of {} steps of {}", rows, steps, width)
                      : wanted.size.name(),
      wanted.units, wanted.cell == RecurrentCell::gru ? ", GRU" : "");
  const auto add = wanted.units < 60 ? &Table::add : &Table::add_aligned;
  for (const bool for_backward : {true, false}) {
    (table.*add)(RecurrentForward::name, for_backward ? name : name + ", no tape",
                 [=](Trial& trial) { RecurrentTrial(trial, wanted).check_forward(for_backward); });
  }
  // Differences cannot tell where a gradient is to be cut.
  const bool by_differences = wanted.units < 10 && !wanted.episodes && table.takes_differences();
  (table.*add)(RecurrentBackward::name, name, [=](Trial& trial) {
    RecurrentTrial(trial, wanted).check_backward(by_differences, true);
  });
  if (!wanted.episodes) return;
  table.add_aligned(RecurrentBackward::name, name + ", no input gradient", [=](Trial& trial) {
    RecurrentTrial(trial, wanted).check_backward(false, false);
  });
}

}  // namespace

void add_recurrent(Table& table) {
  using Size = std::pair<TextShape, int>;
  // The last two are shared among threads. The last is wider than a block of CUDA threads, and no
  // GPU's shared memory holds all of its weights.
  for (const auto& [size, units] : {Size{{1, 1, 1}, 1},
                                    {{1, 30, 5}, 19},
                                    {{1, 70, 3}, 12},
                                    {{3, 4, 3}, 2},
                                    {{4, 6, 2}, 9},
                                    {{19, 5, 7}, 16},
                                    {{14, 11, 20}, 100},
                                    {{9, 7, 3}, 131}}) {
    add_recurrent_case(table, {size, units, RecurrentCell::lstm, false});
  }
  for (const auto& [size, units] : {Size{{1, 40, 3}, 5}, {{4, 6, 2}, 9}}) {
    add_recurrent_case(table, {size, units, RecurrentCell::gru, false});
  }
  for (const auto& [size, units] :
       {Size{{1, 1, 3}, 17}, {{7, 1, 2}, 4}, {{1, 9, 1}, 3}, {{5, 8, 6}, 20}}) {
    for (const RecurrentCell cell : {RecurrentCell::gru, RecurrentCell::lstm})
      add_recurrent_case(table, {size, units, cell, true});
  }
  add_recurrent_case(table, {{7, 4, 3}, 175, RecurrentCell::gru, true});
}

}  // namespace qflint::kernels::cases
