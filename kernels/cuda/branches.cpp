#include "kernels/cuda/branches.h"

#include <algorithm>
#include <array>
#include <utility>

#include "kernels/cuda/fusion.h"
#include "kernels/footprint.h"

namespace qflint::kernels::cuda {
namespace {

/// The index of one piece in each branch. Index 0 is the empty piece that starts the graph.
using PerBranch = std::array<int, most_branches>;

class BranchPlanner {
 public:
  void add(std::span<const Operation> operations) {
    Footprint footprint(operations);
    if (footprint.is_everything()) return join(operations);

    PerBranch needed = {};
    for (int i = 0; i < std::ssize(since_join_); ++i) {
      const int piece = joined_ + 1 + i;
      if (footprint.collides(since_join_[i])) needed[pieces_[piece].branch] = piece;
    }
    const int branch = choose_branch(needed);
    // Any piece that it waits for follows the latest join. With none, it must follow the join
    // itself.
    if (needed == PerBranch{} && branch > 0 && ends_[branch] <= joined_) wait_for(joined_);
    append(operations, branch, needed);
    since_join_.push_back(std::move(footprint));
  }

  std::vector<Piece> finish() {
    join({});
    return std::move(pieces_);
  }

 private:
  /// Prefers a branch whose last piece must be waited for anyway. Failing that, an idle branch, and
  /// then the one whose last piece is oldest.
  [[nodiscard]] int choose_branch(const PerBranch& needed) const {
    for (int branch = 0; branch < most_branches; ++branch) {
      if (needed[branch] > 0 && needed[branch] == ends_[branch]) return branch;
    }
    const auto end_of = [&](int end) { return std::max(end, joined_); };
    return static_cast<int>(std::ranges::min_element(ends_, {}, end_of) - ends_.begin());
  }

  void join(std::span<const Operation> operations) {
    append(operations, 0, ends_);
    joined_ = ends_[0];
    since_join_.clear();
  }

  void wait_for(int piece) {
    waits_.push_back(piece);
    pieces_[piece].is_awaited = true;
  }

  void append(std::span<const Operation> operations, int branch, const PerBranch& needed) {
    for (int other = 0; other < most_branches; ++other) {
      if (other != branch && needed[other] > joined_) wait_for(needed[other]);
    }
    ends_[branch] = static_cast<int>(pieces_.size());
    pieces_.push_back({operations, branch, std::exchange(waits_, {})});
  }

  std::vector<Piece> pieces_ = {Piece{}};
  std::vector<int> waits_;  ///< The pieces that the next one to be added must wait for.
  PerBranch ends_ = {};
  /// The latest join: a piece that follows all before it, and that all later ones follow.
  int joined_ = 0;
  std::vector<Footprint> since_join_;
};

}  // namespace

std::vector<Piece> plan_branches(std::span<const Operation> operations) {
  BranchPlanner planner;
  while (!operations.empty()) {
    const std::size_t count = count_fused(operations);
    planner.add(operations.first(count));
    operations = operations.subspan(count);
  }
  return planner.finish();
}

}  // namespace qflint::kernels::cuda
