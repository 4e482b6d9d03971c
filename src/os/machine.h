// This process, and the cores and memory that it has.
#pragma once

#include <cstddef>
#include <cstdint>

namespace qflint::os {

std::int64_t process_id();

/// The process that an object was made in. A forked child has a copy of the object, but none of its
/// threads, so it must not wait for them or touch what they may have held.
class Process {
 public:
  [[nodiscard]] bool is_forked() const { return process_id() != id_; }

 private:
  std::int64_t id_ = process_id();
};

/// The number of cores that this process may run on.
int usable_cores();

/// The size of a core's L1 data cache, or the usual 32 KB if the system does not say.
std::size_t first_level_cache_bytes();

/// Requests permission to use the tile registers of Intel's AMX, and returns whether it was given.
bool permit_amx();

/// The most memory that this process could have, in bytes, if no other process had any.
std::size_t installed_memory();

/// Maps pages that the OS zeroes on first touch, as huge pages if possible. Null on failure.
void* map_pages(std::size_t bytes);
void unmap_pages(void* pages, std::size_t bytes);

}  // namespace qflint::os
