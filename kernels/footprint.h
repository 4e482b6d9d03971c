// The memory that a network's operations read and write, from which a recording learns what may run
// side by side. Weights, tokens and chosen columns are left out, since none of these writes them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/operation.h"

namespace qflint::kernels {

class Footprint {
 public:
  /// Of operations that run as one. Any that footprint.cpp does not list touches everything.
  explicit Footprint(std::span<const Operation> operations);

  [[nodiscard]] bool is_everything() const { return everything_; }

  /// Whether one writes what the other touches.
  [[nodiscard]] bool collides(const Footprint& other) const;

 private:
  struct Visitor;

  /// Rows of bytes. Networks may have different columns of one matrix, so theirs can interleave.
  struct Use {
    std::uintptr_t start;
    std::size_t stride, rows, width;
    bool writes;
  };

  static bool collide(const Use& a, const Use& b);

  std::vector<Use> uses_;
  bool everything_ = false;
};

}  // namespace qflint::kernels
