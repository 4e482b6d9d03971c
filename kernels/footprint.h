// The memory that a network's operations read and write, from which a recording learns what may run
// concurrently. Weights, tokens and `only_column` are left out, as no such operation writes them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/operation.h"

namespace qflint::kernels {

class Footprint {
 public:
  /// Covers all of `operations`. One that footprint.cpp does not list touches everything.
  explicit Footprint(std::span<const Operation> operations);

  [[nodiscard]] bool is_everything() const { return everything_; }

  /// Whether either footprint writes memory that the other reads or writes.
  [[nodiscard]] bool collides(const Footprint& other) const;

 private:
  struct Visitor;

  /// A strided region, in bytes. Regions interleave if networks use different columns of a matrix.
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
