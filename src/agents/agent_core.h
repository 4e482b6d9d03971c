#pragma once

#include <string>

#include "agents/agent_config.h"
#include "kernels/devices.h"
#include "nn/counters.h"
#include "nn/frames.h"

namespace qflint {

/// The memory and compute that an algorithm's networks will need from the device.
struct NetworkCost {
  double bytes;
  double multiply_adds;  ///< For one sample's forward pass through every network.
  int batch_size;
};

/// The state shared by an agent's algorithm, buffer and loop.
struct AgentCore {
  /// Opens the device, and refuses networks too large for it. The settings must have been checked.
  AgentCore(AgentConfig checked, NetworkCost cost);

  AgentConfig config;
  kernels::OpenedDevice opened;
  kernels::Device& device = *opened.device;
  Frames frames;
  Counters counters{device};
  kernels::Buffer<kernels::LossStatistics> statistics{device, 1};  ///< From the latest update.
};

}  // namespace qflint
