#pragma once

#include <optional>
#include <vector>

#include "envs/env_library.h"

namespace qflint::envs {

/// A batch of a shared library's environments, with the arrays that the library writes. Whatever it
/// writes is checked.
class LibraryBatch {
 public:
  LibraryBatch(EnvLibrary library, int size);
  LibraryBatch(const LibraryBatch&) = delete;
  LibraryBatch& operator=(const LibraryBatch&) = delete;
  ~LibraryBatch() { library_.destroy(envs_); }

  [[nodiscard]] int size() const { return static_cast<int>(seeds_.size()); }
  [[nodiscard]] const SpacePair& spaces() const { return library_.spaces; }

  /// Resets one environment. A seed restarts the sequence from which its episodes are seeded.
  void reset(int index, std::optional<std::uint64_t> seed);
  /// Steps every environment. It does not reset those whose episodes end.
  void step(std::span<const Action> actions);

  [[nodiscard]] Observation observation(int index) const;
  [[nodiscard]] float mean_reward(int index) const;  ///< Over its agents.
  [[nodiscard]] Step outcome(int index) const;

  /// Every environment's observation, end to end.
  [[nodiscard]] std::span<const std::byte> observations() const {
    return std::as_bytes(std::span(observations_)).first(size() * row_bytes_);
  }
  [[nodiscard]] std::span<const std::uint8_t> masks() const { return masks_; }
  [[nodiscard]] std::span<const float> rewards() const { return rewards_; }
  [[nodiscard]] std::span<const std::uint8_t> terminated() const { return flags(0); }
  [[nodiscard]] std::span<const std::uint8_t> truncated() const { return flags(1); }
  [[nodiscard]] std::span<const std::uint8_t> succeeded() const { return flags(2); }

  [[nodiscard]] std::optional<Picture> render(int index) const;
  [[nodiscard]] std::optional<std::string> save_state(int index) const;
  void restore_state(int index, std::string_view state);

 private:
  /// Episode n of an environment has the nth seed of this sequence.
  struct Seeds {
    std::uint64_t key = 0;
    std::uint64_t episodes = 0;
  };

  [[nodiscard]] std::span<const std::uint8_t> flags(std::size_t which) const {
    return std::span(flags_).subspan(which * seeds_.size(), seeds_.size());
  }
  /// `values` are the rows from `first` on.
  void expect_finite(std::span<const float> values, std::size_t width, std::size_t first,
                     const char* function, const char* thing) const;

  EnvLibrary library_;
  std::size_t row_bytes_;
  std::size_t mask_size_;
  std::size_t agents_;
  std::vector<Seeds> seeds_;
  std::vector<std::int32_t> choices_;
  std::vector<float> actions_;
  std::vector<float> observations_;  ///< uint8 observations are packed into it too.
  std::vector<std::uint8_t> masks_;
  std::vector<float> rewards_;
  std::vector<std::uint8_t> flags_;  ///< [terminated, truncated, succeeded][environments]
  qflint_env_batch batch_;
  void* envs_ = nullptr;
};

}  // namespace qflint::envs
