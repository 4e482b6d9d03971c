// Opening a device.
#pragma once

#include <memory>
#include <string>

#include "kernels/device.h"
#include "qflint/settings.hpp"

namespace qflint::kernels {

struct OpenedDevice {
  std::unique_ptr<Device> device;
  std::string note;  ///< Why "auto" passed over the GPU, in a build that could have used one.
};

/// "auto" leaves an update of fewer multiply-adds than this to the CPU. A core does that many in
/// about 60 microseconds, which is an estimate of what a step's launches and copies cost on a GPU.
inline constexpr double least_work_for_a_gpu = 3e6;

/// Opens the device that the settings name, or says why it cannot. `work` is the multiply-adds of
/// one update. Where several GPUs are in sight and none is named, it takes `default_gpu`.
OpenedDevice open_device(const ComputeSettings& settings, double work = least_work_for_a_gpu,
                         int default_gpu = 0);

/// "cpu (AVX2, 1 thread)", and that it falls back on fp32 if it lacks the precision wanted.
std::string describe(const Device& device, Precision wanted);

const char* name(Precision precision);

/// The plain kernels.
std::unique_ptr<Device> open_eigen_device();

/// The tuned kernels. 0 threads is one per core.
std::unique_ptr<Device> open_cpu_device(int threads, Precision precision = Precision::fp32);

/// The tuned forward kernels alone, on one thread. A program that uses no other links no other.
std::unique_ptr<Device> open_inference_device();

/// Measures what one core can do, in floating-point operations a second, with nothing but FMAs.
double measure_peak_flops(Precision precision = Precision::fp32);

/// These three come from the CUDA back end, from its emulated twin, or from no_cuda.cpp: whichever
/// the program is linked with. A GPU that cannot be used is an InputError that names the cause.
std::unique_ptr<Device> open_cuda_device(int index, bool vendor,
                                         Precision precision = Precision::fp32);
bool built_with_cuda();
/// 0 if none can be used.
int visible_gpus();

}  // namespace qflint::kernels
