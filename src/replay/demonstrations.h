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
  /// They are kept in the same form as the steps of a replay of that shape.
  Demonstrations(kernels::Device& device, const StoreShape& shape, ObservationSpace observations,
                 ActionSpace actions, const Frames& frames);

  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] double bytes() const;

  /// Stores them all, or else refuses one by its row and stores none. The last ends its episode.
  /// Operations that were recorded on earlier ones are no longer valid.
  void add(std::span<const Transition> transitions);

  /// Queues a uniform draw of so many.
  [[nodiscard]] kernels::Selection sample(kernels::Draw draw, std::int32_t* slots, int rows) const;
  /// Some that follow each other, in the order in which they were added.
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
  std::int64_t slots_ = 0;  ///< That have been written.
};

}  // namespace qflint
