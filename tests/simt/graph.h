#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <vector>

namespace simt {

using Work = std::function<void()>;

/// Work, and what must come before what.
class Graph {
 public:
  /// Gives its index. `after` are earlier nodes.
  int add(Work work, const std::set<int>& after);

  [[nodiscard]] int size() const { return static_cast<int>(nodes_.size()); }
  [[nodiscard]] int longest_chain() const;

  /// Whether every node is one of `ends`, or leads to one.
  [[nodiscard]] bool ends_in(const std::set<int>& ends) const;

  /// Runs one node at a time. For an odd seed that is always the latest that can run, which turns
  /// branches right round; and for an even one, any.
  void run(std::uint64_t seed) const;

 private:
  struct Node {
    Work work;
    int needs;  ///< How many it follows directly.
    int chain;  ///< The longest that ends in it.
    std::vector<int> followers = {};
  };

  std::vector<Node> nodes_;
};

}  // namespace simt
