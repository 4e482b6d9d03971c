// Device memory seen as Eigen's matrices and arrays.
#pragma once

#include <Eigen/Core>

#include "kernels/math/activation.h"
#include "kernels/ops/matrix.h"

namespace qflint::kernels::eigen {

using RowMajor = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using MatrixMap = Eigen::Map<RowMajor, Eigen::Unaligned, Eigen::OuterStride<>>;
using ConstMatrixMap = Eigen::Map<const RowMajor, Eigen::Unaligned, Eigen::OuterStride<>>;

inline MatrixMap matrix(Matrix view, int rows, int columns) {
  return {view.data, rows, columns, Eigen::OuterStride<>(view.stride)};
}

inline MatrixMap matrix(float* data, int rows, int columns) {
  return {data, rows, columns, Eigen::OuterStride<>(columns)};
}

inline ConstMatrixMap matrix(const float* data, int rows, int columns) {
  return {data, rows, columns, Eigen::OuterStride<>(columns)};
}

inline Eigen::Map<Eigen::ArrayXf> array(float* data, std::size_t size) {
  return {data, static_cast<Eigen::Index>(size)};
}

inline Eigen::Map<const Eigen::ArrayXf> array(const float* data, std::size_t size) {
  return {data, static_cast<Eigen::Index>(size)};
}

/// z becomes f(z + bias).
inline void add_bias_and_activate(MatrixMap z, const float* bias, Activation f) {
  z.rowwise() += Eigen::Map<const Eigen::RowVectorXf>(bias, z.cols());
  z = z.unaryExpr([f](float value) { return activate(f, value); });
}

/// dL/dy becomes dL/dz, where y = f(z).
template <class Output>
void back_through(Activation f, const Output& y, MatrixMap gradient) {
  gradient = gradient.binaryExpr(
      y, [f](float g, float value) { return kernels::back_through(f, value, g); });
}

}  // namespace qflint::kernels::eigen
