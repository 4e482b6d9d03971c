// Formulas in this folder compile for the host and for the GPU, so every device runs the same ones.
#pragma once

#include "qflint/random.hpp"  // For QFLINT_HOST_DEVICE.
