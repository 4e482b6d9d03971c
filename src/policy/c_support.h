// Helpers that qflint/policy.h and qflint/agent.h share: converting exceptions to status codes, and
// converting between the C and C++ types.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <utility>
#include <vector>

#include "core/status.h"
#include "policy/channel.h"
#include "qflint/policy.h"

namespace qflint::c {

/// qflint_observation cannot gain a field, since arrays of it are shared with other languages. So
/// an observation of several parts has `text` point to this marker, and `bytes` to its parts.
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

/// The status codes that a call returns: `refusal` for an InputError, and `failure` for any other
/// exception except running out of memory.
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

/// Sets `*result` to what `make` returns, or to null on failure. `source` must not be null.
template <class Result, class Make>
qflint_status create(std::pair<const char*, const void*> source, const char* name, Result** result,
                     qflint_error* error, Statuses statuses, const Make& make) {
  if (result != nullptr) *result = nullptr;
  if (any_null(error, {source, {name, result}})) return QFLINT_NULL_POINTER;
  return attempt(error, statuses, [&] { *result = make(); });
}

/// Converts a size to a signed number. It saturates, so that an excessive size is still refused.
inline std::int64_t saturated(std::size_t size) {
  return static_cast<std::int64_t>(std::min<std::size_t>(size, PTRDIFF_MAX / sizeof(float)));
}

/// The C description of two spaces, which must outlive it.
struct SpaceInfo {
  SpaceInfo(const ObservationSpace& observations, const ActionSpace& actions);
  SpaceInfo(const SpaceInfo&) = delete;
  SpaceInfo& operator=(const SpaceInfo&) = delete;
  ~SpaceInfo() = default;

  std::vector<qflint_part_info> parts;
  qflint_info info;
};

/// Converts rows of qflint_observation to Observations. Only its constructor allocates.
class Views {
 public:
  /// The space must outlive this object.
  Views(const ObservationSpace& space, std::size_t rows)
      : wanted_(space.parts), views_(rows), parts_(rows * wanted_.size()) {}

  qflint_status read(std::size_t row, const qflint_observation& given, qflint_error* error);
  /// Reads several observations into the first rows.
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
