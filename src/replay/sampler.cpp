#include "replay/sampler.h"

#include <algorithm>

#include "kernels/math/sum_tree.h"
#include "nn/state.h"

namespace qflint {

SlotSampler::SlotSampler(kernels::Device& device, Store& store, const ReplaySettings& settings,
                         std::int64_t seed, const Counters& counters)
    : device_(device),
      store_(store),
      settings_(settings),
      counts_(counters.view()),
      draw_{static_cast<std::uint64_t>(seed), counters.updates.data()} {
  if (!prioritised()) return;
  using Parent = kernels::PriorityTree::Parent;
  tree_ =
      kernels::lay_out_tree(settings.sampler == Sampler::proportional ? Parent::sum : Parent::max,
                            static_cast<int>(store.shape().slots()));
  nodes_ = {device, static_cast<std::size_t>(tree_.starts[tree_.levels])};
  state_ = {device, 1};
  beta_ = {device, 1};
  changes_ = {device, store.shape().slots()};
  change_count_ = {device, 1};
  if (settings.first_priority == FirstPriority::td_error) {
    changed_tickets_ = {device, changes_.size()};
    tickets_on_host_.reserve(changes_.size());
  }
  tree_.nodes = nodes_.data();
  tree_.state = state_.data();
  state_.set({.largest = 1, .rejected = 0});
}

void SlotSampler::prepare() {
  if (settings_.sampler == Sampler::proportional) {
    device_.run(kernels::FollowSchedule{settings_.beta, counts_, beta_.data()});
  } else {
    store_.count_slots();
  }
  if (!prioritised()) return;
  device_.run(kernels::TakeChanges{store_.books(), changes_.data(), changed_tickets_.data(),
                                   change_count_.data()});
  device_.run(
      kernels::ResetPriorities{tree_, store_.view().info, changes_.data(), change_count_.data()});
}

void SlotSampler::list_newcomers(std::vector<std::int32_t>& slots) {
  const std::size_t waiting = slots.size();
  tickets_on_host_.resize(change_count_.get());
  changed_tickets_.download(tickets_on_host_);
  slots.resize(waiting + tickets_on_host_.size());
  const std::span changes = std::span(slots).subspan(waiting);
  changes_.download(changes);

  // Slots are left over only if the TD error function threw. They may have changed again since.
  std::size_t kept = 0;
  for (std::size_t i = 0; i < slots.size(); ++i) {
    const bool wanted = i < waiting ? std::ranges::find(changes, slots[i]) == changes.end()
                                    : tickets_on_host_[i - waiting] != 0;
    if (wanted) slots[kept++] = slots[i];
  }
  slots.resize(kept);
}

void SlotSampler::sample(const Drawn& drawn) {
  std::int32_t* slots = drawn.slots;
  if (settings_.sampler == Sampler::proportional) {
    device_.run(
        kernels::SampleProportional{tree_, draw_, beta_.data(), slots, drawn.weights, drawn.count});
    return;
  }
  // The nudge keeps floor(0.29 * 100) from coming out as 28.
  const int top = prioritised() ? static_cast<int>(settings_.top_share * drawn.count + 1e-9) : 0;
  if (top > 0) device_.run(kernels::SampleTop{tree_, slots, top});
  if (top < drawn.count) {
    const kernels::ReplayBooks books = store_.books();
    device_.run(kernels::SampleUniform{draw_, books.usable, books.lists, slots + top,
                                       drawn.count - top, books.list_count(),
                                       books.first_slot_of(1)});
  }
}

void SlotSampler::update_priorities(const Drawn& drawn) {
  if (!prioritised()) return;
  // Top-k sampling depends only on the order of the priorities, which no exponent changes.
  const float alpha =
      settings_.sampler == Sampler::proportional ? static_cast<float>(settings_.alpha) : 1;
  device_.run(kernels::UpdatePriorities{tree_, store_.view().info, drawn.slots, drawn.tickets,
                                        drawn.td_errors, drawn.count, alpha});
}

std::int64_t SlotSampler::rejected_priorities() const {
  return prioritised() ? state_.get().rejected : 0;
}

void SlotSampler::clear() {
  if (!prioritised()) return;
  nodes_.clear();
  state_.set({.largest = 1, .rejected = 0});
}

void SlotSampler::visit(const Archive& archive, const SavedBooks& books) {
  if (!prioritised()) return;
  const double most = kernels::leaf_priority(FLT_MAX, 1);
  visit_on_host(state_, [&](kernels::TreeState& state) {
    archive.number("largest_priority", state.largest, {1, most});
    archive.number("rejected_priorities", state.rejected);
  });
  // A priority must be positive exactly if its slot is usable, unless the slot is due to be reset.
  const auto check = [&](int slot, std::span<const std::byte> rows) {
    for (const float leaf : view_as<float>(rows)) {
      const bool positive = leaf >= kernels::priority_floor && leaf <= most;
      archive.expect(
          (positive || leaf == 0) && (books.changed[slot] || positive == books.usable[slot]),
          "priorities");
      ++slot;
    }
  };
  books.visit_slots(archive, "priorities", {nodes_.data(), "F32", 1, sizeof(float)}, check);
  if (archive.loading()) rebuild_parents();
}

/// Recomputes the parents on the host, two levels at a time, summing in the kernels' order.
void SlotSampler::rebuild_parents() {
  constexpr int most_parents = 4096;
  constexpr int most_children = most_parents * kernels::tree_fanout;
  std::vector<float> nodes(most_children + most_parents);
  const kernels::PriorityTree piece = {tree_.parent, 2, {0, most_children}, nodes.data(), nullptr};
  for (int level = 1; level < tree_.levels; ++level) {
    const int parents = (tree_.starts[level] - tree_.starts[level - 1]) / kernels::tree_fanout;
    for (int first = 0; first < parents; first += most_parents) {
      const int count = std::min(most_parents, parents - first);
      device_.download(nodes.data(), tree_children(tree_, level, first),
                       count * sizeof(float) * kernels::tree_fanout);
      for (int node = 0; node < count; ++node) refresh_node(piece, 1, node);
      device_.upload(tree_level(tree_, level) + first, tree_level(piece, 1), count * sizeof(float));
    }
  }
}

}  // namespace qflint
