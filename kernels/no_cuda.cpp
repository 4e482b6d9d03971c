// Replaces the CUDA back end in a build without the CUDA toolkit.
#include "core/require.h"
#include "kernels/devices.h"

namespace qflint::kernels {

std::unique_ptr<Device> open_cuda_device(int /*index*/, bool /*vendor*/, Precision /*precision*/) {
  refuse("this qflint was built without CUDA; build it with QFLINT_CUDA=1 tools/run");
}

bool built_with_cuda() { return false; }
int visible_gpus() { return 0; }

}  // namespace qflint::kernels
