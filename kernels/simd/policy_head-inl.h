// math/policy_head.h, a vector of rows at a time. A head has few columns, so each lane takes a row.
// Highway includes this once per instruction set.
#if defined(QFLINT_SIMD_POLICY_HEAD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef QFLINT_SIMD_POLICY_HEAD_INL_H
#undef QFLINT_SIMD_POLICY_HEAD_INL_H
#else
#define QFLINT_SIMD_POLICY_HEAD_INL_H
#endif

#include <hwy/contrib/math/math-inl.h>

#include "kernels/math/policy_head.h"
#include "kernels/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace qflint::kernels::simd::HWY_NAMESPACE {

/// exp(x), except that it is 0 below x = -87 and stops growing at x = 88, to stay a normal float.
HWY_INLINE Vector exponential(Vector x) {
  const Vector lowest = broadcast(-87);
  const Vector e = Exponential(hn::Min(hn::Max(x, lowest), broadcast(88))).value();
  return hn::IfThenZeroElse(hn::Lt(x, lowest), e);
}

/// Reads columns of up to `lanes` rows of a matrix, one row in each lane. The lanes past the last
/// row repeat it.
class Columns {
 public:
  HWY_INLINE Columns(const float* first, int width, int rows) : first_(first) {
    const hn::RebindToSigned<Floats> integers;
    offsets_ =
        hn::Min(hn::Iota(integers, 0), hn::Set(integers, rows - 1)) * hn::Set(integers, width);
  }

  HWY_INLINE Vector operator[](int column) const {
    return hn::GatherIndex(floats, first_ + column, offsets_);
  }

  /// Reads a different column of each row: `first` plus that row's lane of `columns`.
  [[nodiscard]] HWY_INLINE Vector at(int first, Vector columns) const {
    return hn::GatherIndex(floats, first_ + first, offsets_ + hn::NearestInt(columns));
  }

 private:
  const float* first_;
  hn::Vec<hn::RebindToSigned<Floats>> offsets_;
};

struct Softmaxes {
  Softmaxes() = default;
  HWY_INLINE Softmaxes(const Columns& logits, int first, int count)
      : top(logits[first]), sum(zero()) {
    for (int i = 1; i < count; ++i) top = hn::Max(top, logits[first + i]);
    Vector weighted = zero();
    for (int i = 0; i < count; ++i) {
      const Vector z = logits[first + i] - top;
      const Vector e = exponential(z);
      sum += e;
      weighted = hn::MulAdd(e, z, weighted);
    }
    log_sum = hn::Log(floats, sum);
    entropy = log_sum - weighted / sum;
  }

  Vector top;
  Vector sum;
  Vector log_sum;
  Vector entropy;
};

/// RowPolicy, for up to `lanes` rows with no action mask.
class RowPolicies {
 public:
  HWY_INLINE RowPolicies(const PolicyHead& head, const TakenActions& taken, std::ptrdiff_t first,
                         int rows)
      : head_(head),
        rows_(rows),
        outputs_(head.outputs + first * head.width, head.width, rows),
        values_(reinterpret_cast<const float*>(taken.actions) +
                    (head.log_std != nullptr ? first * head.width : 0),
                head.width, rows) {
    if (head.log_std == nullptr) {
      weigh_choices(taken.actions + first);
      return;
    }
    for (int i = 0; i < head.width; ++i) {
      const Vector z = standardised(i);
      const Vector constant = broadcast(head.log_std[i] + half_log_two_pi);
      log_probability -= hn::MulAdd(broadcast(0.5F) * z, z, constant);
      entropy += constant + broadcast(0.5F);
    }
  }

  /// Writes the grad of the head's outputs. `grad` points at the first of these rows.
  HWY_INLINE void backward(Vector by_log_probability, Vector by_entropy, float* grad) const {
    const auto write = [&](int column, Vector slope) HWY_ATTR {
      HWY_ALIGN float each[lanes];
      store(slope, each);
      for (std::ptrdiff_t row = 0; row < rows_; ++row) grad[row * head_.width + column] = each[row];
    };
    for (int i = 0; head_.log_std != nullptr && i < head_.width; ++i) {
      write(i, by_log_probability * standardised(i) * inverse_std(i));
    }
    for (int k = 0, column = 0; k < head_.factors.count; ++k) {
      const Softmaxes& pi = factors_[k];
      for (int i = 0; i < head_.factors.sizes[k]; ++i, ++column) {
        const Vector log_p = outputs_[column] - pi.top - pi.log_sum;
        const Vector p = exponential(log_p);
        const Vector hit = hn::IfThenElseZero(is_taken(k, i), broadcast(1));
        write(column, by_log_probability * (hit - p) - by_entropy * p * (log_p + pi.entropy));
      }
    }
  }

  [[nodiscard]] HWY_INLINE Vector standardised(int i) const {
    return (values_[i] - outputs_[i]) * inverse_std(i);
  }

  Vector log_probability = zero();
  Vector entropy = zero();

 private:
  HWY_INLINE void weigh_choices(const std::uint32_t* actions) {
    for (int row = 0; row < lanes; ++row) {
      int k = head_.factors.count;
      const auto action = static_cast<int>(actions[std::min(row, rows_ - 1)]);
      for_each_factor(head_, action,
                      [&](int, int, int choice) { taken_[--k][row] = static_cast<float>(choice); });
    }
    for (int k = 0, first = 0; k < head_.factors.count; first += head_.factors.sizes[k++]) {
      const Softmaxes& pi = factors_[k] = Softmaxes(outputs_, first, head_.factors.sizes[k]);
      log_probability += outputs_.at(first, load(taken_[k])) - pi.top - pi.log_sum;
      entropy += pi.entropy;
    }
  }

  [[nodiscard]] HWY_INLINE hn::Mask<Floats> is_taken(int k, int choice) const {
    return hn::Eq(load(taken_[k]), broadcast(static_cast<float>(choice)));
  }

  [[nodiscard]] HWY_INLINE Vector inverse_std(int i) const {
    return exponential(broadcast(-head_.log_std[i]));
  }

  const PolicyHead& head_;
  int rows_;
  Columns outputs_;
  Columns values_;
  Softmaxes factors_[max_factors];
  float taken_[max_factors][lanes];  ///< Each row's action in each factor.
};

}  // namespace qflint::kernels::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
