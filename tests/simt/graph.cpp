#include "simt/graph.h"

#include <algorithm>
#include <random>
#include <utility>

namespace simt {

int Graph::add(Work work, const std::set<int>& after) {
  int chain = 0;
  for (const int earlier : after) {
    chain = std::max(chain, nodes_[earlier].chain);
    nodes_[earlier].followers.push_back(size());
  }
  nodes_.push_back({std::move(work), static_cast<int>(after.size()), chain + 1});
  return size() - 1;
}

int Graph::longest_chain() const {
  return nodes_.empty() ? 0 : std::ranges::max_element(nodes_, {}, &Node::chain)->chain;
}

bool Graph::ends_in(const std::set<int>& ends) const {
  for (int i = 0; i < size(); ++i) {
    if (nodes_[i].followers.empty() && !ends.contains(i)) return false;
  }
  return true;
}

void Graph::run(std::uint64_t seed) const {
  std::minstd_rand random(seed % std::minstd_rand::modulus);
  std::vector<int> needs;
  std::set<int> ready;
  for (int i = 0; i < size(); ++i) {
    if (needs.emplace_back(nodes_[i].needs) == 0) ready.insert(i);
  }
  while (!ready.empty()) {
    const std::size_t place = seed % 2 == 1 ? ready.size() - 1 : (random() >> 8) % ready.size();
    const Node& node =
        nodes_[ready.extract(std::next(ready.begin(), static_cast<int>(place))).value()];
    node.work();
    for (const int follower : node.followers) {
      if (--needs[follower] == 0) ready.insert(follower);
    }
  }
}

}  // namespace simt
