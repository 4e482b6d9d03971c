#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "qflint/transition.hpp"
#include "replay/store.h"

namespace qflint {

/// Logged transitions, in a store of one ring that grows and so is never overwritten.
class Demonstrations {
 public:
  /// Demonstrations are stored in the same layout as a replay buffer of this `shape`.
  Demonstrations(kernels::Device& device, const StoreShape& shape, ObservationSpace observations,
                 ActionSpace actions, const Frames& frames);

  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] double bytes() const;

  /// Stores all the transitions, or refuses one by its row and stores none. The last one ends its
  /// episode. This invalidates any recorded operations that read the demonstrations.
  void add(std::span<const Transition> transitions);

  /// Queues a uniform sample of `rows` demonstrations.
  [[nodiscard]] kernels::Selection sample(kernels::Draw draw, std::int32_t* slots, int rows) const;
  /// Selects consecutive demonstrations, in the order in which they were added.
  [[nodiscard]] kernels::Selection in_order(int first, int rows) const;

  void visit(const Archive& archive);

 private:
  void check_action(const Transition& transition) const;
  [[nodiscard]] std::unique_ptr<Store> make_store(std::int64_t slots) const;

  kernels::Device& device_;
  StoreShape shape_;
  ObservationSpace observations_;
  ActionSpace actions_;
  const Frames& frames_;
  std::unique_ptr<Store> store_;  ///< Null while there are none.
  int size_ = 0;
  std::int64_t slots_ = 0;  ///< The number of slots written.
};

}  // namespace qflint
