#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/value.h"

namespace qflint {

/// Collective operations among the processes (ranks) that share one run, as in torch.distributed.
/// Every rank must make the same calls, in the same order.
///
/// `purpose` is a few words on what a call is for. If another rank is at a different call, has left
/// or has failed, the call throws an Error that says so, and so does every later one.
class Ranks {
 public:
  /// `local_rank` is the index among the ranks on this machine.
  Ranks(int rank, int size, int local_rank)
      : rank_(rank), size_(size), local_rank_(local_rank), numbers_(size * most_numbers) {}
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;
  virtual ~Ranks() = default;

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] int local_rank() const { return local_rank_; }
  [[nodiscard]] bool is_first() const { return rank_ == 0; }

  /// All-gather: `all` receives each rank's bytes in rank order. `own` may be its slice of `all`.
  virtual void gather(const char* purpose, std::span<const std::byte> own,
                      std::span<std::byte> all) = 0;
  /// Every rank receives rank 0's bytes.
  virtual void broadcast(const char* purpose, std::span<std::byte> bytes) = 0;
  /// All-reduce: every rank receives the means over the ranks, bit for bit the same.
  virtual void average(const char* purpose, std::span<float> values) = 0;

  /// Tells the other ranks why this one will make no more calls.
  virtual void fail_with(std::string_view cause) = 0;

  /// Marks the start or end of this rank's wait for a device, whose work may need the other ranks.
  virtual void set_waiting(bool waiting) = 0;

  /// `sums`, `least`, `mean` and `first_to_differ` allocate nothing.
  template <std::size_t Count>
  [[nodiscard]] std::array<std::int64_t, Count> sums(const char* purpose,
                                                     std::array<std::int64_t, Count> own) {
    static_assert(Count <= most_numbers);
    const std::span<const std::int64_t> all = gather_numbers(purpose, own);
    own = {};
    for (std::size_t i = 0; i < all.size(); ++i) own[i % Count] += all[i];
    return own;
  }
  [[nodiscard]] std::int64_t least(const char* purpose, std::int64_t own);
  [[nodiscard]] double mean(const char* purpose, double own);
  /// The lowest rank whose number differs from rank 0's, or 0 if they all agree.
  [[nodiscard]] int first_to_differ(const char* purpose, std::int64_t own);

  void wait_for_all(const char* purpose) { gather(purpose, {}, {}); }

  /// Gathers one string of any length from each rank.
  [[nodiscard]] std::vector<std::string> exchange(const char* purpose, std::string_view own);
  [[nodiscard]] std::string from_first(const char* purpose, std::string_view own);

  /// Throws unless all ranks' tables are equal. The message gives a key and its two values.
  void expect_same(const char* purpose, const Value& table);

 private:
  static constexpr std::size_t most_numbers = 4;

  std::span<const std::int64_t> gather_numbers(const char* purpose,
                                               std::span<const std::int64_t> own);

  int rank_;
  int size_;
  int local_rank_;
  std::vector<std::int64_t> numbers_;
};

}  // namespace qflint
