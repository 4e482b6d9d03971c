#include "os/machine.h"

#include <windows.h>

#include <algorithm>
#include <bit>

namespace qflint::os {

std::int64_t process_id() { return GetCurrentProcessId(); }

int usable_cores() {
  DWORD_PTR own = 0;
  DWORD_PTR all = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &own, &all);
  // The mask is empty for a process that spans several groups of 64.
  return own != 0 ? std::popcount(own)
                  : static_cast<int>(GetActiveProcessorCount(ALL_PROCESSOR_GROUPS));
}

std::size_t first_level_cache_bytes() { return 32 << 10; }

bool permit_amx() { return false; }

std::size_t installed_memory() {
  MEMORYSTATUSEX status = {};
  status.dwLength = sizeof status;
  GlobalMemoryStatusEx(&status);
  return std::min(status.ullTotalPhys, status.ullTotalVirtual);
}

// Huge pages would need a privilege, and would take physical memory at once.
void* map_pages(std::size_t bytes) {
  return VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void unmap_pages(void* pages, std::size_t /*bytes*/) { VirtualFree(pages, 0, MEM_RELEASE); }

}  // namespace qflint::os
