#include "kernels/devices.h"

#include <charconv>
#include <optional>
#include <string_view>

#include "core/require.h"
#include "core/text.h"

namespace qflint::kernels {
namespace {

/// N from "cuda:N", and 0 from "cuda".
std::optional<int> gpu_index(std::string_view name) {
  if (name == "cuda") return 0;
  if (!name.starts_with("cuda:")) return {};
  name.remove_prefix(5);
  int index = 0;
  const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), index);
  if (error != std::errc() || end != name.data() + name.size() || index < 0) return {};
  return index;
}

}  // namespace

OpenedDevice open_device(const ComputeSettings& settings, double work, int default_gpu) {
  const std::string name = fold(settings.device);
  // A job scheduler may make only one GPU visible to each rank.
  const auto own_gpu = [&] { return default_gpu > 0 && visible_gpus() > 1 ? default_gpu : 0; };
  if (const std::optional<int> index = gpu_index(name)) {
    return {
        open_cuda_device(name == "cuda" ? own_gpu() : *index, settings.vendor, settings.precision),
        ""};
  }
  require(name == "auto" || name == "cpu" || name == "eigen",
          "the device must be auto, cpu, eigen, cuda or cuda:N, not '{}'", settings.device);
  if (settings.vendor) {
    require(name == "auto", "cuBLAS and cuDNN need a GPU, but the device is {}", name);
    return {open_cuda_device(own_gpu(), true), ""};
  }
  if (name == "eigen") return {open_eigen_device(), ""};
  std::string note;
  if (name == "auto" && built_with_cuda() && work < least_work_for_a_gpu) {
    note = "the network is too small for a GPU to help (--device cuda overrides this)";
  } else if (name == "auto" && built_with_cuda()) {
    try {
      return {open_cuda_device(own_gpu(), false, settings.precision), ""};
    } catch (const InputError& error) {
      note = error.what();
    }
  }
  return {open_cpu_device(settings.threads, settings.precision), note};
}

std::string describe(const Device& device, Precision wanted) {
  std::string text = fmt::format("{} ({})", device.name(), device.description());
  if (device.precision() == wanted) return text;
  const std::string why = device.why_fp32();
  return fmt::format("{} in fp32, as {}", text,
                     why.empty() ? fmt::format("it has no {} matmuls", name(wanted)) : why);
}

const char* name(Precision precision) {
  if (precision == Precision::fp32) return "fp32";
  return precision == Precision::tf32 ? "tf32" : "bf16";
}

}  // namespace qflint::kernels
