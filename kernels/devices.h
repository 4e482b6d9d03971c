// Opening a device.
#pragma once

#include <memory>
#include <string>

#include "kernels/device.h"
#include "qflint/settings.hpp"

namespace qflint::kernels {

struct OpenedDevice {
  std::unique_ptr<Device> device;
  std::string note;  ///< Why "auto" did not choose the GPU, in a build that could have used one.
};

/// "auto" leaves an update of fewer multiply-adds than this to the CPU. A core does that many in
/// about 60 microseconds, which is an estimate of what a step's launches and copies cost on a GPU.
inline constexpr double least_work_for_a_gpu = 3e6;

/// Opens the device that the settings name, or throws with the reason. `work` is the multiply-adds
/// of one update. If several GPUs are visible and none is named, it takes `default_gpu`.
OpenedDevice open_device(const ComputeSettings& settings, double work = least_work_for_a_gpu,
                         int default_gpu = 0);

/// For example "cpu (AVX2, 1 thread)", with a note if it uses fp32 in place of `wanted`.
std::string describe(const Device& device, Precision wanted);

const char* name(Precision precision);

/// The plain kernels of eigen/.
std::unique_ptr<Device> open_eigen_device();

/// The tuned kernels of simd/. 0 threads is one per core.
std::unique_ptr<Device> open_cpu_device(int threads, Precision precision = Precision::fp32);

/// Only the tuned forward kernels, on one thread. A program that uses just this links no others.
std::unique_ptr<Device> open_inference_device();

/// Measures one core's peak floating-point operations per second, with a loop of only FMAs.
double measure_peak_flops(Precision precision = Precision::fp32);

/// These three come from the CUDA back end, from its emulated twin, or from no_cuda.cpp: whichever
/// the program is linked with. A GPU that cannot be used is an InputError that names the cause.
std::unique_ptr<Device> open_cuda_device(int index, bool vendor,
                                         Precision precision = Precision::fp32);
bool built_with_cuda();
/// 0 if none can be used.
int visible_gpus();

}  // namespace qflint::kernels
