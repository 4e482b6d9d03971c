// What qflint/policy.h and qflint/agent.h share: errors as statuses, and C's forms of things.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <utility>
#include <vector>

#include "core/status.h"
#include "policy/channel.h"
#include "qflint/policy.h"

namespace qflint::c {

/// A qflint_observation cannot grow, since arrays of them cross to other languages. So one of
/// several parts has this for its `text`, and its parts for its `bytes`.
inline constexpr char joined_parts[] = "parts";

template <class... Args>
qflint_status report(qflint_error* error, qflint_status status, fmt::format_string<Args...> message,
                     Args&&... args) {
  if (error == nullptr) return status;
  constexpr std::size_t room = sizeof error->message - 1;
  *fmt::format_to_n(error->message, room, message, std::forward<Args>(args)...).out = 0;
  return status;
}

qflint_status report(qflint_error* error, const Status& status);

/// Reports the first of some named pointers that is null.
bool any_null(qflint_error* error,
              std::initializer_list<std::pair<const char*, const void*>> pointers);

/// What a call gives if it throws an InputError, and if it throws anything but that or a lack of
/// memory.
struct Statuses {
  constexpr Statuses(qflint_status both) : refusal(both), failure(both) {}
  constexpr Statuses(qflint_status refused, qflint_status failed)
      : refusal(refused), failure(failed) {}

  qflint_status refusal;
  qflint_status failure;
};

qflint_status report(qflint_error* error, Statuses statuses, const std::exception& cause);

template <class Work>
qflint_status attempt(qflint_error* error, Statuses statuses, const Work& work) {
  try {
    work();
    return QFLINT_OK;
  } catch (const std::exception& cause) {
    return report(error, statuses, cause);
  }
}

/// Sets `*result` to what `make` gives from `source`, or to null.
template <class Result, class Make>
qflint_status create(std::pair<const char*, const void*> source, const char* name, Result** result,
                     qflint_error* error, Statuses statuses, const Make& make) {
  if (result != nullptr) *result = nullptr;
  if (any_null(error, {source, {name, result}})) return QFLINT_NULL_POINTER;
  return attempt(error, statuses, [&] { *result = make(); });
}

/// A size as a signed number, where one too large for that stays too large.
inline std::int64_t saturated(std::size_t size) {
  return static_cast<std::int64_t>(std::min<std::size_t>(size, PTRDIFF_MAX / sizeof(float)));
}

/// Two spaces, which must outlast it, as C sees them.
struct SpaceInfo {
  SpaceInfo(const ObservationSpace& observations, const ActionSpace& actions);
  SpaceInfo(const SpaceInfo&) = delete;
  SpaceInfo& operator=(const SpaceInfo&) = delete;
  ~SpaceInfo() = default;

  std::vector<qflint_part_info> parts;
  qflint_info info;
};

/// Rows of C's observations as Observations. It takes its memory when it is made.
class Views {
 public:
  /// The space must outlast it.
  Views(const ObservationSpace& space, std::size_t rows)
      : wanted_(space.parts), views_(rows), parts_(rows * wanted_.size()) {}

  qflint_status read(std::size_t row, const qflint_observation& given, qflint_error* error);
  /// Into the first rows.
  qflint_status read(std::span<const qflint_observation> given, qflint_error* error);

  [[nodiscard]] std::size_t size() const { return views_.size(); }
  [[nodiscard]] const Observation& operator[](std::size_t row) const { return views_[row]; }
  [[nodiscard]] std::span<const Observation> first(std::size_t count) const {
    return {views_.data(), count};
  }

 private:
  const std::vector<PartSpace>& wanted_;
  std::vector<Observation> views_;
  std::vector<Part> parts_;
};

}  // namespace qflint::c

// NOLINTNEXTLINE(readability-identifier-naming): the name is C's.
struct qflint_policy {
  explicit qflint_policy(std::shared_ptr<qflint::Channel> source) : channel(std::move(source)) {}
  explicit qflint_policy(std::shared_ptr<const qflint::PolicyModel> model)
      : channel(std::make_shared<qflint::Channel>(std::move(model))) {}

  std::shared_ptr<qflint::Channel> channel;
  qflint::c::SpaceInfo spaces = {channel->settings().observation, channel->settings().action};
};
