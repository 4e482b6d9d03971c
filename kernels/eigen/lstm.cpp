// One sentence at a time. A step's slot in the tape is its position.
#include "kernels/math/lstm.h"

#include "kernels/eigen/kernels.h"
#include "kernels/eigen/maps.h"

namespace qflint::kernels::eigen {
namespace {

/// One sentence's part of the arrays, with a row for each real step.
struct Sentence {
  Sentence(const Sentences& sentences, const LstmLayer& layer, int row)
      : first(sentences.position(row)),
        length(sentences.length(row)),
        v(steps_of(layer.tape.joined, layer.shape.joined())),
        z(steps_of(layer.tape.gates, layer.shape.gates())),
        c(steps_of(layer.tape.cells, layer.shape.units)) {}

  template <class Float>
  auto steps_of(Float* data, int width) const -> decltype(matrix(data, 0, 0)) {
    return matrix(data + first * width, length, width);
  }

  std::ptrdiff_t first;
  int length;
  MatrixMap v;
  MatrixMap z;
  MatrixMap c;
};

}  // namespace

void run(const LstmForward& op) {
  const auto [inputs, units] = op.layer.shape;
  const auto w = matrix(op.layer.weights, op.layer.shape.joined(), op.layer.shape.gates());
  for (int row = 0; row < op.sentences.rows; ++row) {
    Sentence s(op.sentences, op.layer, row);
    auto h = s.steps_of(op.hidden, units);
    s.v.setZero();
    s.v.leftCols(inputs) = s.steps_of(op.input, inputs);
    s.v.rightCols(LstmShape::biases).setOnes();
    for (int t = 0; t < s.length; ++t) {
      if (t > 0) s.v.row(t).segment(inputs, units) = h.row(t - 1);
      s.z.row(t).noalias() = s.v.row(t) * w;
      for (int j = 0; j < units; ++j) {
        h(t, j) = lstm_unit_forward(&s.z(t, j), units, t > 0 ? s.c(t - 1, j) : 0, s.c(t, j));
      }
    }
  }
}

void run(const LstmBackward& op) {
  const auto [inputs, units] = op.layer.shape;
  const auto w = matrix(op.layer.weights, op.layer.shape.joined(), op.layer.shape.gates());
  auto dw = matrix(op.weight_gradient, op.layer.shape.joined(), op.layer.shape.gates());
  dw.setZero();
  for (int row = 0; row < op.sentences.rows; ++row) {
    Sentence s(op.sentences, op.layer, row);
    const auto from_above = s.steps_of(op.hidden_grad, units);
    auto dx = s.steps_of(op.input_grad, inputs);
    Eigen::RowVectorXf dv = Eigen::RowVectorXf::Zero(w.rows());
    Eigen::RowVectorXf carry = Eigen::RowVectorXf::Zero(units);
    for (int t = s.length - 1; t >= 0; --t) {
      for (int j = 0; j < units; ++j) {
        lstm_unit_backward(&s.z(t, j), units, t > 0 ? s.c(t - 1, j) : 0, s.c(t, j),
                           from_above(t, j) + dv(inputs + j), carry(j));
      }
      dv.noalias() = s.z.row(t) * w.transpose();
      dx.row(t) = dv.head(inputs);
    }
    dw.noalias() += s.v.transpose() * s.z;
  }
}

}  // namespace qflint::kernels::eigen
