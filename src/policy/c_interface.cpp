// Implements include/qflint/policy.h with a Channel and a PolicyContext. No exception escapes.
#include <algorithm>

#include "os/path.h"
#include "policy/c_support.h"
#include "policy/context.h"

using qflint::Status;
using qflint::c::any_null;
using qflint::c::attempt;
using qflint::c::create;
using qflint::c::report;
using qflint::c::saturated;

// NOLINTBEGIN(readability-identifier-naming): the names are C's.
struct qflint_context {
  qflint::PolicyContext state;
  qflint::c::Views views = {state.settings().observation, static_cast<std::size_t>(state.rows())};
};
// NOLINTEND(readability-identifier-naming)

namespace {

/// The caller's output array in a call that acts.
struct Destination {
  const char* name;
  const void* data;
  bool continuous;
  const std::size_t* floats;  ///< The size that the caller gave, if it takes floats.
};

qflint_status see(qflint_context* context, const qflint_observation* observations,
                  std::size_t count, const Destination& destination, qflint_error* error) {
  if (any_null(error, {{"context", context},
                       {"observations", observations},
                       {destination.name, destination.data}})) {
    return QFLINT_NULL_POINTER;
  }
  if (context->state.settings().action.continuous() != destination.continuous) {
    return report(error, QFLINT_BAD_ARGUMENT, "this policy's actions are {0}: use qflint_act_{0}",
                  destination.continuous ? "discrete" : "continuous");
  }
  if (count > context->views.size()) {
    return report(error, QFLINT_BAD_ARGUMENT, "`count` is {}, but the context has {} rows", count,
                  context->views.size());
  }
  const std::size_t needed = count * context->state.width();
  if (destination.floats != nullptr && *destination.floats != needed) {
    return report(error, QFLINT_BAD_ARGUMENT, "`{}` needs {} floats, but `size` is {}",
                  destination.name, needed, *destination.floats);
  }
  const qflint_status status = context->views.read({observations, count}, error);
  if (status != QFLINT_OK) return status;
  Status seen;
  return context->state.see(context->views.first(count), seen) ? QFLINT_OK : report(error, seen);
}

}  // namespace

qflint_observation qflint_join_parts(const qflint_part* parts, size_t count) {
  return {nullptr,
          reinterpret_cast<const std::uint8_t*>(parts),
          qflint::c::joined_parts,
          count,
          nullptr,
          0};
}

qflint_status qflint_policy_load(const char* path, qflint_policy** policy, qflint_error* error) {
  return create({"path", path}, "policy", policy, error, QFLINT_BAD_FILE,
                [&] { return new qflint_policy(qflint::read_policy(qflint::os::path_of(path))); });
}

qflint_status qflint_policy_from_bytes(const void* bytes, size_t size, qflint_policy** policy,
                                       qflint_error* error) {
  return create({"bytes", bytes}, "policy", policy, error, QFLINT_BAD_FILE, [&] {
    return new qflint_policy(qflint::read_policy({static_cast<const std::byte*>(bytes), size}));
  });
}

qflint_status qflint_policy_save(const qflint_policy* policy, const char* path,
                                 qflint_error* error) {
  if (any_null(error, {{"policy", policy}, {"path", path}})) return QFLINT_NULL_POINTER;
  return attempt(error, {QFLINT_BAD_FILE, QFLINT_FAILED},
                 [&] { write_policy(*policy->channel->latest(), qflint::os::path_of(path)); });
}

qflint_status qflint_policy_actor(const qflint_policy* team, size_t agent, qflint_policy** policy,
                                  qflint_error* error) {
  return create({"team", team}, "policy", policy, error, QFLINT_BAD_ARGUMENT, [&] {
    return new qflint_policy(team->channel->latest()->actor(saturated(agent)));
  });
}

void qflint_policy_free(qflint_policy* policy) { delete policy; }

const qflint_info* qflint_policy_info(const qflint_policy* policy) {
  return policy != nullptr ? &policy->spaces.info : nullptr;
}

qflint_status qflint_policy_publish(qflint_policy* policy, const qflint_policy* weights,
                                    qflint_error* error) {
  if (any_null(error, {{"policy", policy}, {"weights", weights}})) return QFLINT_NULL_POINTER;
  return attempt(error, QFLINT_BAD_ARGUMENT,
                 [&] { policy->channel->publish(weights->channel->latest()); });
}

qflint_status qflint_context_create(const qflint_policy* policy, size_t rows,
                                    qflint_context** context, qflint_error* error) {
  return create({"policy", policy}, "context", context, error, QFLINT_BAD_ARGUMENT, [&] {
    return new qflint_context{{policy->channel, saturated(rows)}};
  });
}

void qflint_context_free(qflint_context* context) { delete context; }

int64_t qflint_context_version(const qflint_context* context) {
  return context != nullptr ? context->state.reader().current().version : -1;
}

qflint_status qflint_reset(qflint_context* context, size_t row, qflint_error* error) {
  if (any_null(error, {{"context", context}})) return QFLINT_NULL_POINTER;
  Status status;
  return context->state.reset(saturated(row), status) ? QFLINT_OK : report(error, status);
}

qflint_status qflint_context_sample(qflint_context* context, uint64_t seed, qflint_error* error) {
  if (any_null(error, {{"context", context}})) return QFLINT_NULL_POINTER;
  Status status;
  return context->state.sample_from(seed, status) ? QFLINT_OK : report(error, status);
}

qflint_status qflint_act_discrete(qflint_context* context, const qflint_observation* observations,
                                  size_t count, int32_t* choices, qflint_error* error) {
  const qflint_status status =
      see(context, observations, count, {"choices", choices, false, nullptr}, error);
  for (std::size_t row = 0; status == QFLINT_OK && row < count; ++row) {
    choices[row] = context->state.action(row).index;
  }
  return status;
}

qflint_status qflint_act_continuous(qflint_context* context, const qflint_observation* observations,
                                    size_t count, float* actions, size_t size,
                                    qflint_error* error) {
  const qflint_status status =
      see(context, observations, count, {"actions", actions, true, &size}, error);
  if (status == QFLINT_OK) std::ranges::copy(context->state.outputs(), actions);
  return status;
}

qflint_status qflint_values(qflint_context* context, const qflint_observation* observations,
                            size_t count, float* values, size_t size, qflint_error* error) {
  const qflint_status status =
      see(context, observations, count, {"values", values, false, &size}, error);
  if (status == QFLINT_OK) std::ranges::copy(context->state.outputs(), values);
  return status;
}
