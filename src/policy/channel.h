// Handing new weights to threads that are acting.
//
// Each reader has a mailbox of one pointer, which it empties with one atomic exchange before it
// acts. A publisher fills the mailbox with another exchange. If that returns null, the reader has
// taken the previous offer, and will never again touch the weights that it had before. The
// publisher then frees those, so the reader never does. Readers have no loop and no lock, so a
// stalled publisher cannot stall them.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "policy/model.h"

namespace qflint {

class Channel {
 public:
  struct Edition {
    std::shared_ptr<const PolicyModel> model;
    std::int64_t version;
  };

  /// Only a Reader's constructor and destructor take the lock. It keeps at most two editions alive.
  class Reader {
   public:
    explicit Reader(std::shared_ptr<Channel> channel);
    Reader(const Reader&) = delete;
    Reader& operator=(const Reader&) = delete;
    ~Reader();

    /// Moves on to the latest edition, and says whether that is a new one.
    bool refresh() {
      if (mailbox_.load(std::memory_order_relaxed) == nullptr) return false;
      current_ = mailbox_.exchange(nullptr, std::memory_order_acq_rel);
      return true;
    }

    /// Valid until the next `refresh`.
    [[nodiscard]] const Edition& current() const { return *current_; }
    [[nodiscard]] const std::shared_ptr<Channel>& channel() const { return channel_; }

   private:
    friend Channel;
    static_assert(std::atomic<const Edition*>::is_always_lock_free);

    std::shared_ptr<Channel> channel_;
    std::atomic<const Edition*> mailbox_ = nullptr;
    const Edition* current_;
    // Only the holder of the lock touches these. One of them owns `current_`.
    std::shared_ptr<const Edition> taken_;
    std::shared_ptr<const Edition> offered_;
  };

  explicit Channel(std::shared_ptr<const PolicyModel> model);

  /// Refuses a model with different settings or a different graph, and weights that are not finite.
  void publish(std::shared_ptr<const PolicyModel> model);

  [[nodiscard]] std::shared_ptr<const PolicyModel> latest() const;

  /// The settings, which every edition shares.
  [[nodiscard]] const PolicySettings& settings() const { return settings_; }

 private:
  const PolicySettings settings_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Edition> latest_;
  std::vector<Reader*> readers_;
};

/// The channel from which a policy and its copies receive new weights.
std::shared_ptr<Channel> channel_of(const Policy& policy);

}  // namespace qflint
