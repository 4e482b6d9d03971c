#include "kernels/host.h"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <limits>
#include <new>
#include <optional>

#include "core/require.h"
#include "core/text.h"
#include "kernels/math/round.h"
#include "os/machine.h"

namespace qflint::kernels {
namespace {

constexpr std::align_val_t cache_line{64};
constexpr std::size_t huge_page = std::size_t{2} << 20;

/// The OS zeroes these pages on first touch, so a replay buffer uses memory only as it fills. Huge
/// pages avoid most of the TLB misses of a random gather.
std::shared_ptr<void> map_pages(std::size_t bytes) {
  bytes = round_up(bytes, huge_page);  // Whole huge pages are also aligned.
  void* memory = os::map_pages(bytes);
  if (memory == nullptr) return nullptr;
  return {memory, [bytes](void* pages) { os::unmap_pages(pages, bytes); }};
}

std::shared_ptr<void> take_from_heap(std::size_t bytes) {
  void* memory = operator new(bytes, cache_line, std::nothrow);
  if (memory == nullptr) return nullptr;
  std::memset(memory, 0, bytes);
  return {memory, [](void* block) { operator delete(block, cache_line); }};
}

/// The number after `label` in a file, or at its start if there is no label.
std::optional<std::size_t> read_number(const std::string& path, std::string_view label = "") {
  std::ifstream file(path);
  for (std::string word; !label.empty() && file >> word && word != label;) {
  }
  std::size_t number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

}  // namespace

std::shared_ptr<void> allocate_on_host(std::size_t bytes) {
  if (bytes == 0) return nullptr;
  std::shared_ptr<void> memory = bytes >= huge_page ? map_pages(bytes) : take_from_heap(bytes);
  if (!memory) fail("out of memory: {} were needed", format_bytes(static_cast<double>(bytes)));
  return memory;
}

std::shared_ptr<void> HostDevice::allocate(std::size_t bytes) { return allocate_on_host(bytes); }

std::size_t HostDevice::available_memory() const {
  const std::size_t installed = os::installed_memory();
  const std::size_t bytes =
      read_number("/proc/meminfo", "MemAvailable:").value_or(installed / 1024) * 1024;
  return std::min(bytes, control_group_memory_limit());
}

std::size_t control_group_memory_limit(const std::string& root) {
  std::size_t least = std::numeric_limits<std::size_t>::max();
  std::ifstream groups(root + "/proc/self/cgroup");
  // A line is ID:CONTROLLERS:PATH. Version 2 names no controller.
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    const bool unified = controllers.empty();
    if (!unified && controllers.find("memory") == std::string::npos) continue;
    // A container sees its own group at the top, whatever the path says.
    for (path += '/'; path.starts_with('/'); path.erase(path.rfind('/'))) {
      const std::string file =
          fmt::format("{}/sys/fs/cgroup/{}{}memory.{}", root, controllers,
                      path.substr(0, path.rfind('/') + 1), unified ? "max" : "limit_in_bytes");
      least = std::min(least, read_number(file).value_or(least));
    }
  }
  return least;
}

void HostDevice::upload(void* destination, const void* source, std::size_t bytes) {
  std::memcpy(destination, source, bytes);
}

void HostDevice::download(void* destination, const void* source, std::size_t bytes) {
  std::memcpy(destination, source, bytes);
}

}  // namespace qflint::kernels
