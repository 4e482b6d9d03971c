// include/qflint/policy.h, over a Channel and a PolicyContext. No exception leaves this file.
#include <algorithm>
#include <cstring>
#include <initializer_list>
#include <new>
#include <utility>

#include "core/space.h"
#include "policy/context.h"
#include "qflint/policy.h"

using qflint::Complaint;
using qflint::Observation;

namespace {

/// A qflint_observation cannot grow, since arrays of them cross to other languages. So one of
/// several parts has this for its `text`, and its parts for its `bytes`.
constexpr char joined_parts[] = "parts";

std::vector<qflint_part_info> describe_parts(const qflint::ObservationSpace& space) {
  std::vector<qflint_part_info> parts;
  parts.reserve(space.parts.size());
  for (const qflint::PartSpace& part : space.parts) {
    parts.push_back({part.name.c_str(), static_cast<qflint_type>(part.type),
                     qflint::size_of(part.shape), part.shape.size(), part.shape.data()});
  }
  return parts;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are C's.
struct qflint_policy {
  explicit qflint_policy(std::shared_ptr<const qflint::PolicyModel> model)
      : channel(std::make_shared<qflint::Channel>(std::move(model))) {}

  std::shared_ptr<qflint::Channel> channel;
  const qflint::ObservationSpace& seen = channel->settings().observation;
  const qflint::ActionSpace& given = channel->settings().action;
  std::vector<qflint_part_info> parts = describe_parts(seen);
  qflint_info info = {.observation_type = static_cast<qflint_type>(seen.type),
                      .observation_size = seen.size(),
                      .dimensions = seen.shape.size(),
                      .shape = seen.shape.data(),
                      .choices = static_cast<std::size_t>(given.count),
                      .action_size = given.low.size(),
                      .low = given.low.data(),
                      .high = given.high.data(),
                      .agents = static_cast<std::size_t>(qflint::agent_count(given)),
                      .part_count = parts.size(),
                      .parts = parts.data()};
};

struct qflint_context {
  qflint::PolicyContext state;
  std::vector<Observation> views = std::vector<Observation>(state.rows());
  const std::vector<qflint::PartSpace>& wanted = state.settings().observation.parts;
  std::vector<qflint::Part> parts = std::vector<qflint::Part>(views.size() * wanted.size());
};
// NOLINTEND(readability-identifier-naming)

namespace {

static_assert(QFLINT_FLOATS == static_cast<int>(qflint::ElementType::float32) &&
              QFLINT_BYTES == static_cast<int>(qflint::ElementType::uint8) &&
              QFLINT_TEXT == static_cast<int>(qflint::ElementType::text) &&
              QFLINT_PARTS == static_cast<int>(qflint::ElementType::parts));

template <class... Args>
qflint_status report(qflint_error* error, qflint_status status, fmt::format_string<Args...> message,
                     Args&&... args) {
  if (error == nullptr) return status;
  constexpr std::size_t room = sizeof error->message - 1;
  *fmt::format_to_n(error->message, room, message, std::forward<Args>(args)...).out = 0;
  return status;
}

qflint_status report(qflint_error* error, const Complaint& complaint) {
  constexpr qflint_status by_subject[] = {QFLINT_BAD_ARGUMENT, QFLINT_BAD_OBSERVATION,
                                          QFLINT_BAD_MASK, QFLINT_OVERFLOW};
  return report(error, by_subject[static_cast<int>(complaint.subject())], "{}", complaint.text());
}

/// Reports the first of some named pointers that is null.
bool any_null(qflint_error* error,
              std::initializer_list<std::pair<const char*, const void*>> pointers) {
  for (const auto& [name, pointer] : pointers) {
    if (pointer != nullptr) continue;
    report(error, QFLINT_NULL_POINTER, "`{}` is null", name);
    return true;
  }
  return false;
}

/// Runs work that may throw. `refusal` is the status for anything but a lack of memory.
template <class Work>
qflint_status attempt(qflint_error* error, qflint_status refusal, const Work& work) {
  try {
    work();
    return QFLINT_OK;
  } catch (const std::bad_alloc&) {
    return report(error, QFLINT_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& cause) {
    const bool no_room = std::string_view(cause.what()).starts_with("out of memory");
    return report(error, no_room ? QFLINT_OUT_OF_MEMORY : refusal, "{}", cause.what());
  }
}

/// A size as a signed number, where one too large for that stays too large.
std::int64_t saturated(std::size_t size) {
  return static_cast<std::int64_t>(std::min<std::size_t>(size, PTRDIFF_MAX / sizeof(float)));
}

qflint_status add_mask(const qflint_observation& given, Observation& view, qflint_error* error) {
  if (given.mask == nullptr && given.mask_size > 0) {
    return report(error, QFLINT_NULL_POINTER, "`mask` is null, but its size is {}",
                  given.mask_size);
  }
  if (given.mask != nullptr && given.mask_size == 0) {
    return report(error, QFLINT_BAD_MASK, "there is a mask, but `mask_size` is 0");
  }
  if (given.mask != nullptr) view = view.with_mask({given.mask, given.mask_size});
  return QFLINT_OK;
}

qflint_status view_of(const qflint_observation& given, Observation& view, qflint_error* error) {
  const int pointers = static_cast<int>(given.floats != nullptr) +
                       static_cast<int>(given.bytes != nullptr) +
                       static_cast<int>(given.text != nullptr);
  if (pointers != 1) {
    return report(error, pointers == 0 ? QFLINT_NULL_POINTER : QFLINT_BAD_OBSERVATION,
                  "an observation has one of `floats`, `bytes` and `text`, but {} are set",
                  pointers);
  }
  const auto size = static_cast<std::size_t>(saturated(given.size));
  view = given.floats != nullptr  ? Observation(std::span(given.floats, size))
         : given.bytes != nullptr ? Observation(std::span(given.bytes, size))
                                  : Observation(std::string_view(given.text, size));
  return add_mask(given, view, error);
}

/// Picks out the parts that the policy asks for.
qflint_status view_parts(qflint_context& context, std::size_t row, const qflint_observation& given,
                         qflint_error* error) {
  if (any_null(error, {{"parts", given.bytes}})) return QFLINT_NULL_POINTER;
  const std::size_t room = context.wanted.size();
  const std::span kept = std::span(context.parts).subspan(row * room, room);
  std::size_t count = 0;
  for (const qflint_part& part :
       std::span(reinterpret_cast<const qflint_part*>(given.bytes), given.size)) {
    if (any_null(error, {{"name", part.name}})) return QFLINT_NULL_POINTER;
    const std::string_view name = part.name;
    if (std::ranges::count(context.wanted, name, &qflint::PartSpace::name) == 0) continue;
    if (std::ranges::count(kept.first(count), name, &qflint::Part::name) > 0) {
      return report(error, QFLINT_BAD_OBSERVATION,
                    "the observation has more than one part '{:.60}'", name);
    }
    kept[count].name = name;
    const qflint_status status = view_of(part.value, kept[count++].value, error);
    if (status != QFLINT_OK) return status;
  }
  context.views[row] = Observation::of_parts(kept.first(count));
  return add_mask(given, context.views[row], error);
}

/// Where an acting call is to write.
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
  for (std::size_t row = 0; row < count; ++row) {
    const qflint_status status = observations[row].text == joined_parts
                                     ? view_parts(*context, row, observations[row], error)
                                     : view_of(observations[row], context->views[row], error);
    if (status != QFLINT_OK) return status;
  }
  Complaint complaint;
  return context->state.see({context->views.data(), count}, complaint) ? QFLINT_OK
                                                                       : report(error, complaint);
}

/// Sets `*result` to what `make` gives from `source`, or to null.
template <class Result, class Make>
qflint_status create(std::pair<const char*, const void*> source, const char* name, Result** result,
                     qflint_error* error, qflint_status refusal, const Make& make) {
  if (result != nullptr) *result = nullptr;
  if (any_null(error, {source, {name, result}})) return QFLINT_NULL_POINTER;
  return attempt(error, refusal, [&] { *result = make(); });
}

}  // namespace

qflint_observation qflint_join_parts(const qflint_part* parts, size_t count) {
  return {nullptr, reinterpret_cast<const std::uint8_t*>(parts), joined_parts, count, nullptr, 0};
}

qflint_status qflint_policy_load(const char* path, qflint_policy** policy, qflint_error* error) {
  return create({"path", path}, "policy", policy, error, QFLINT_BAD_FILE,
                [&] { return new qflint_policy(qflint::read_policy(path)); });
}

qflint_status qflint_policy_from_bytes(const void* bytes, size_t size, qflint_policy** policy,
                                       qflint_error* error) {
  return create({"bytes", bytes}, "policy", policy, error, QFLINT_BAD_FILE, [&] {
    return new qflint_policy(qflint::read_policy({static_cast<const std::byte*>(bytes), size}));
  });
}

qflint_status qflint_policy_actor(const qflint_policy* team, size_t agent, qflint_policy** policy,
                                  qflint_error* error) {
  return create({"team", team}, "policy", policy, error, QFLINT_BAD_ARGUMENT, [&] {
    return new qflint_policy(team->channel->latest()->actor(saturated(agent)));
  });
}

void qflint_policy_free(qflint_policy* policy) { delete policy; }

const qflint_info* qflint_policy_info(const qflint_policy* policy) {
  return policy != nullptr ? &policy->info : nullptr;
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
  Complaint complaint;
  return context->state.reset(saturated(row), complaint) ? QFLINT_OK : report(error, complaint);
}

qflint_status qflint_context_sample(qflint_context* context, uint64_t seed, qflint_error* error) {
  if (any_null(error, {{"context", context}})) return QFLINT_NULL_POINTER;
  Complaint complaint;
  return context->state.sample_from(seed, complaint) ? QFLINT_OK : report(error, complaint);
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
