#include "agents/agent_core.h"

#include <utility>

#include "core/require.h"
#include "core/text.h"

namespace qflint {
namespace {

kernels::OpenedDevice open_with_room(AgentSettings& agent, NetworkCost cost, Ranks* ranks) {
  // An update costs about four forward passes: target, online, and two for the backward pass.
  const double work = 4 * cost.multiply_adds * cost.batch_size;
  kernels::OpenedDevice opened =
      kernels::open_device(compute_of(agent), work, ranks != nullptr ? ranks->local_rank() : 0);
  const auto available = static_cast<double>(opened.device->available_memory());
  require(
      cost.bytes <= available, "this network needs {} at a batch_size of {}, but {} has {} free",
      format_bytes(cost.bytes), cost.batch_size, opened.device->name(), format_bytes(available));
  if (ranks == nullptr) return opened;
  // Different kernels would round an update differently, and the ranks' weights would drift apart.
  ranks->expect_same("devices", {Value::Table{{"device", {opened.device->arithmetic()}}}});
  opened.device->join(*ranks);
  return opened;
}

}  // namespace

AgentCore::AgentCore(AgentConfig checked, NetworkCost cost)
    : config(std::move(checked)),
      opened(open_with_room(config.settings, cost, config.ranks())),
      frames(config.observations,
             std::visit([](const auto& settings) { return settings.frames; }, config.settings)) {}

}  // namespace qflint
