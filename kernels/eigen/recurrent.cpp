// One sequence at a time. A step's slot in the tape is its position.
#include "kernels/math/recurrent.h"

#include "kernels/eigen/kernels.h"
#include "kernels/eigen/maps.h"

namespace qflint::kernels::eigen {
namespace {

/// One sequence's part of the arrays, with a row for each unpadded step.
struct Sequence {
  Sequence(const Sentences& sentences, const RecurrentLayer& layer, int row)
      : first(sentences.position(row)),
        length(sentences.length(row)),
        v(steps_of(layer.tape.joined, layer.shape.joined())),
        z(steps_of(layer.tape.gates, layer.shape.sums())),
        previous(steps_of(layer.tape.previous, layer.shape.units)) {}

  template <class Float>
  auto steps_of(Float* data, int width) const -> decltype(matrix(data, 0, 0)) {
    return matrix(data + first * width, length, width);
  }

  std::ptrdiff_t first;
  int length;
  MatrixMap v;
  MatrixMap z;
  MatrixMap previous;
};

}  // namespace

void run(const RecurrentForward& op) {
  const RecurrentShape shape = op.layer.shape;
  const auto [inputs, units, cell] = shape;
  const Memory& memory = op.memory;
  const auto w = matrix(op.layer.weights, shape.joined(), shape.gates());
  for (int row = 0; row < op.sentences.rows; ++row) {
    Sequence s(op.sentences, op.layer, row);
    Eigen::RowVectorXf state = Eigen::RowVectorXf::Zero(shape.state());
    if (memory.first.data != nullptr) state = matrix(memory.first.row(row), 1, shape.state());
    auto h = state.head(units);
    auto m = state.tail(units);
    s.v.setOnes();
    s.v.leftCols(inputs) = s.steps_of(op.input, inputs);
    for (int t = 0; t < s.length; ++t) {
      if (memory.starts(s.first + t)) state.setZero();
      s.v.row(t).segment(shape.hidden_at(), units) = h;
      s.previous.row(t) = m;
      for (int i = 0; i < shape.parts(); ++i) {
        const auto [first, rows, sums] = shape.part(i);
        s.z.row(t).segment(sums, shape.gates()).noalias() =
            s.v.row(t).segment(first, rows) * w.middleRows(first, rows);
      }
      for (int j = 0; j < units && !memory.skips(s.first + t); ++j) {
        h(j) = unit_forward(cell, &s.z(t, j), units, m(j));
      }
      s.steps_of(op.hidden, units).row(t) = h;
      if (memory.after.data == nullptr) continue;
      matrix(memory.after.row(static_cast<int>(s.first) + t), 1, shape.state()) = state;
    }
  }
}

void run(const RecurrentBackward& op) {
  const RecurrentShape shape = op.layer.shape;
  const auto [inputs, units, cell] = shape;
  const auto w = matrix(op.layer.weights, shape.joined(), shape.gates());
  auto dw = matrix(op.weight_gradient, shape.joined(), shape.gates());
  dw.setZero();
  for (int row = 0; row < op.sentences.rows; ++row) {
    Sequence s(op.sentences, op.layer, row);
    const auto from_above = s.steps_of(op.hidden_grad, units);
    Eigen::RowVectorXf dv = Eigen::RowVectorXf::Zero(shape.joined());
    Eigen::RowVectorXf carry = Eigen::RowVectorXf::Zero(units);
    auto passed_back = dv.segment(shape.hidden_at(), units);
    for (int t = s.length - 1; t >= 0; --t) {
      const bool learns = t >= op.memory.burn_in && !op.memory.skips(s.first + t);
      if (!learns) s.z.row(t).setZero();
      for (int j = 0; j < units && learns; ++j) {
        unit_backward(cell, &s.z(t, j), units, s.previous(t, j), from_above(t, j) + passed_back(j),
                      carry(j));
      }
      for (int i = 0; i < shape.parts(); ++i) {
        const auto [first, rows, sums] = shape.part(i);
        const auto dz = s.z.row(t).segment(sums, shape.gates());
        dv.segment(first, rows).noalias() = dz * w.middleRows(first, rows).transpose();
      }
      if (op.input_grad != nullptr) s.steps_of(op.input_grad, inputs).row(t) = dv.head(inputs);
      if (learns && !op.memory.starts(s.first + t)) continue;
      passed_back.setZero();
      carry.setZero();
    }
    for (int i = 0; i < shape.parts(); ++i) {
      const auto [first, rows, sums] = shape.part(i);
      dw.middleRows(first, rows).noalias() +=
          s.v.middleCols(first, rows).transpose() * s.z.middleCols(sums, shape.gates());
    }
  }
}

}  // namespace qflint::kernels::eigen
