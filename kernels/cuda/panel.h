// How an operand of a matmul reaches shared memory.
//
// A panel is a tile's lines over a range of k. It has the same layout in shared memory as in global
// memory, so that it can move 16 bytes at a time: a row is a line's steps or a step's lines,
// whichever are contiguous. A thread moves the same quad in each of four rows.
//
// `fetch` starts loading a panel, and `land` completes the load. In between, the block multiplies
// the previous panel.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/cuda/async_copy.h"
#include "kernels/cuda/matmul_plan.h"
#include "kernels/cuda/operands.h"

namespace qflint::kernels::cuda::matmul {

/// Which part of a block's panels is this thread's.
template <class Format, class Operand>
class PanelShare {
 public:
  static constexpr bool along_steps = Operand::walk == Walk::steps;
  static constexpr int rows = panel_size / (4 * threads);

  // Unsigned division by a power of 2 is one shift.
  __device__ __forceinline__ PanelShare(const Operand& operand, int side, int first_line,
                                        int line_count, int depth)
      : operand_(operand),
        width_(along_steps ? panel_size / side : side),
        row_(first_row(static_cast<int>(4 * threadIdx.x / width_))),
        column_(static_cast<int>(4 * threadIdx.x % width_)),
        first_line_(first_line),
        last_line_(line_count - 1),
        in_quads_(operand.has_quads(line_count, depth)) {}

 protected:
  /// Sixteen lanes store bf16 at once. Two short rows are in different banks if they are 4 apart.
  [[nodiscard]] __device__ int first_row(int nth) const {
    if (sizeof(typename Format::Element) == sizeof(float) || width_ > 32) return nth;
    return (nth & 8) + (nth & 1) * 4 + (nth >> 1 & 3);
  }

  [[nodiscard]] __device__ int row(int i) const { return row_ + i * row_gap(); }
  [[nodiscard]] __device__ int row_gap() const { return 4 * threads / width_; }

  /// The offset in the panel of the thread's quad in its row i.
  [[nodiscard]] __device__ int offset(int i) const {
    return Format::offset(row_, column_, width_, Operand::walk) +
           i * Format::offset(row_gap(), 0, width_, Operand::walk);
  }

  /// Lines past the end repeat the last one, or its quad. Their sums are dropped.
  [[nodiscard]] __device__ auto line(int index) const {
    const int last = in_quads_ && !along_steps ? last_line_ / 4 * 4 : last_line_;
    return operand_.line(min(first_line_ + index, last));
  }

  const Operand& operand_;
  int width_;  ///< The elements in a row of the panel.
  int row_;
  int column_;
  int first_line_;
  int last_line_;
  bool in_quads_;
};

/// Loads a panel of floats by asynchronous copies.
template <class Format, class Operand>
class CopiedPanel : public PanelShare<Format, Operand> {
  using Share = PanelShare<Format, Operand>;
  using Share::along_steps, Share::column_, Share::operand_, Share::rows, Share::width_;

 public:
  __device__ __forceinline__ explicit CopiedPanel(const Share& share) : Share(share) {
#pragma unroll
    for (int i = 0; i < lines; ++i) lines_[i] = this->line(along_steps ? this->row(i) : column_);
  }

  __device__ __forceinline__ void fetch(float* panel, int first_step, int end) const {
    if (!this->in_quads_) return fetch_singly(panel, first_step, end);
#pragma unroll
    for (int i = 0; i < rows; ++i) {
      const int k = first_step + (along_steps ? column_ : this->row(i));
      const Source source = operand_.at(lines_[i % lines], operand_.step(k));
      copy_async<4>(panel + this->offset(i), source.address, source.present && k < end);
    }
  }

  __device__ __forceinline__ static void land(float* /*panel*/) { wait_for_copies(); }

 private:
  static constexpr int lines = along_steps ? rows : 1;

  /// For a width or an address that does not allow quads. Neighbouring threads take neighbouring
  /// floats.
  __device__ __forceinline__ void fetch_singly(float* panel, int first_step, int end) const {
    const auto column = static_cast<int>(threadIdx.x % width_);
#pragma unroll 1
    for (auto row = static_cast<int>(threadIdx.x / width_); row < panel_size / width_;
         row += threads / width_) {
      const int k = first_step + (along_steps ? column : row);
      const Source source = operand_.at(this->line(along_steps ? row : column), operand_.step(k));
      copy_async<1>(panel + Format::offset(row, column, width_, Operand::walk), source.address,
                    source.present && k < end);
    }
  }

  typename Operand::Line lines_[lines] = {};
};

/// Loads a panel through registers, for values that are converted on the way: bytes, and the
/// operands of tensor cores. The conversion is in `land`, since any arithmetic on a value stalls
/// until it has arrived.
template <class Format, class Operand>
class StagedPanel : public PanelShare<Format, Operand> {
  using Share = PanelShare<Format, Operand>;
  using Share::along_steps, Share::column_, Share::operand_, Share::rows;

 public:
  using Element = typename Format::Element;

  __device__ __forceinline__ explicit StagedPanel(const Share& share) : Share(share) {
#pragma unroll
    for (int i = 0; i < 4; ++i) lines_[i] = this->line(along_steps ? this->row(i) : column_ + i);
  }

  __device__ __forceinline__ void fetch(Element* /*panel*/, int first_step, int end) {
    if (this->in_quads_) {
#pragma unroll
      for (int i = 0; i < rows; ++i) values_[i] = read_four(source_of(i, 0, first_step, end));
      return;
    }
#pragma unroll
    for (int i = 0; i < rows; ++i) {
#pragma unroll
      for (int j = 0; j < 4; ++j) {
        const Source source = source_of(i, j, first_step, end);
        values_[i].at[j] = source.present ? __ldg(source.address) : source.filler;
      }
    }
  }

  __device__ __forceinline__ void land(Element* panel) const {
#pragma unroll
    for (int i = 0; i < rows; ++i) {
      Quad quad;
#pragma unroll
      for (int j = 0; j < 4; ++j) quad.at[j] = static_cast<float>(values_[i].at[j]);
      Format::store(panel + this->offset(i), quad);
    }
  }

 private:
  static_assert(rows == 4);
  static constexpr bool floats = std::is_same_v<typename Operand::Element, float>;
  struct Bytes {
    unsigned at[4];
  };

  __device__ static Quad read_four(const Source<float>& source) {
    return source.present ? read_quad(source.address) : Quad{};
  }
  __device__ static Bytes read_four(const Source<std::uint8_t>& source) {
    Bytes bytes = {{source.filler}};
    const std::uint8_t* address = source.address;
#pragma unroll
    for (int j = 0; j < 4 && source.present; ++j, address += source.gap)
      bytes.at[j] = __ldg(address);
    return bytes;
  }

  /// The source of value j in the quad of the thread's row i.
  [[nodiscard]] __device__ __forceinline__ auto source_of(int i, int j, int first_step,
                                                          int end) const {
    const int k = first_step + (along_steps ? column_ + j : this->row(i));
    Source source = operand_.at(lines_[along_steps ? i : j], operand_.step(k));
    source.present = source.present && k < end;
    return source;
  }

  typename Operand::Line lines_[4] = {};
  std::conditional_t<floats, Quad, Bytes> values_[rows] = {};
};

}  // namespace qflint::kernels::cuda::matmul
