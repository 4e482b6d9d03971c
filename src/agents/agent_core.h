#pragma once

#include <string>

#include "agents/agent_config.h"
#include "kernels/devices.h"
#include "nn/counters.h"
#include "nn/frames.h"

namespace qflint {

/// What an algorithm is about to ask of its device.
struct NetworkCost {
  double bytes;
  double multiply_adds;  ///< To take one example forward through each network.
  int batch_size;
};

/// What an agent's algorithm, buffer and loop all use.
struct AgentCore {
  /// Opens the device, and refuses networks that would not fit it. The settings have been checked.
  AgentCore(AgentConfig checked, NetworkCost cost);

  AgentConfig config;
  kernels::OpenedDevice opened;
  kernels::Device& device = *opened.device;
  Frames frames;
  Counters counters{device};
  kernels::Buffer<kernels::LossStatistics> statistics{device, 1};  ///< Of the latest update.
};

}  // namespace qflint
