// Built without TSan's instrumentation: every fiber shares this file's state, with no race.
#include "simt/grid.h"

#include <cstring>
#include <numeric>
#include <utility>

#include "simt/fiber.h"
#include "simt/memory.h"

uint3 threadIdx;
uint3 blockIdx;
dim3 blockDim;
dim3 gridDim;

namespace simt {
namespace {

constexpr int warp_size = 32;
constexpr int most_threads = 1024;
constexpr int most_shared_objects = 16;
constexpr std::size_t red_zone = 64;

/// Alternate rounds use different sides, since a thread can reach the next round while another has
/// yet to wake from this one.
struct Meeting {
  int waiting;
  int side;
};

struct Warp : Meeting {
  std::uint64_t offers[2][warp_size];
};

struct Barrier : Meeting {
  int line;
  int votes[2];
};

struct SharedMemory {
  alignas(red_zone) std::byte bytes[largest_shared_limit + 2 * red_zone * most_shared_objects];
  std::size_t used = sizeof(bytes);  ///< With red zones.
  std::size_t declared = 0;          ///< Without.
  int count = 0;
  const void* keys[most_shared_objects];
  void* objects[most_shared_objects];
};

struct Copy {
  float* to;
  const float* from;  ///< Null for zeros.
  int floats;
};

/// A thread's, that it has not yet waited for. TSan would see into a vector.
struct Copies {
  static constexpr int most = 256;

  int count;
  Copy list[most];
};

struct Block {
  const KernelCall* call;
  const char* fault;
  std::uint64_t random;
  int threads;
  int current;
  int finished;
  int ready_count;
  int ready[most_threads];
  uint3 positions[most_threads];
  Fiber* fibers[most_threads];
  Warp warps[most_threads / warp_size];
  Barrier barrier;
  char started, ended;  // For TSan.
  SharedMemory shared;
  Watch* watch;  ///< Null unless this block is watched.
  Copies copies[most_threads];
};

Block block;

/// In [0, count), from the high bits of Knuth's 64-bit linear congruential generator.
std::uint64_t draw(std::uint64_t count) {
  block.random = block.random * 6364136223846793005 + 1442695040888963407;
  return (block.random >> 32) * count >> 32;
}

uint3 position(std::uint64_t index, dim3 extent) {
  return {static_cast<unsigned>(index % extent.x),
          static_cast<unsigned>(index / extent.x % extent.y),
          static_cast<unsigned>(index / extent.x / extent.y)};
}

void run_thread() {
  acquire(&block.started);
  block.copies[block.current].count = 0;
  block.call->thread();
  if (block.copies[block.current].count > 0) raise("a thread ends with a copy on its way");
  release(&block.ended);
  ++block.finished;
}

void suspend() {
  release(&block.ended);  // In case this thread is never resumed.
  block.fibers[block.current]->suspend();
}

/// Waits until threads [first, first + count) are all here.
void meet(Meeting& meeting, int first, int count) {
  if (++meeting.waiting == count) {
    meeting.waiting = 0;
    meeting.side ^= 1;
    for (int i = 0; i < count; ++i) block.ready[block.ready_count++] = first + i;
  }
  suspend();
}

/// Waits for the warp, and gives every lane's offer.
const std::uint64_t* offer_to_warp(unsigned mask, std::uint64_t offer) {
  const int first = block.current / warp_size * warp_size;
  if (mask != 0xFFFFFFFF || first + warp_size > block.threads) {
    raise("a shuffle needs a whole warp");
  }
  Warp& warp = block.warps[first / warp_size];
  std::uint64_t* offers = warp.offers[warp.side];
  offers[lane()] = offer;
  meet(warp, first, warp_size);
  return offers;
}

void* take_shared(std::size_t bytes) {
  SharedMemory& shared = block.shared;
  std::byte* start = shared.bytes + shared.used;
  shared.used += (bytes / red_zone + 2) * red_zone;
  shared.declared += bytes;
  ASAN_UNPOISON_MEMORY_REGION(start, bytes);
  return start;
}

void reset_shared() {
  SharedMemory& shared = block.shared;
  ASAN_UNPOISON_MEMORY_REGION(shared.bytes, shared.used);
  std::memset(shared.bytes, 0xFF, shared.used);  // NaN
  ASAN_POISON_MEMORY_REGION(shared.bytes, shared.used);
  shared.used = shared.declared = 0;
  shared.count = 0;
  take_shared(block.call->dynamic_shared_bytes);
}

/// The counter's own code may be the instrumented copy of a library's inline function.
template <class Use>
void without_watch(const Use& use) {
  Watch* watch = block.watch;
  block.watch = nullptr;
  use(watch->counter);
  block.watch = watch;
}

void note(const void* site, Space space, const void* address, std::size_t bytes) {
  if (block.watch == nullptr) return;
  without_watch([&](TrafficCounter& counter) {
    counter.note(block.current, site, space, reinterpret_cast<std::uintptr_t>(address),
                 static_cast<int>(bytes));
  });
}

bool is_within(const void* address, const std::byte* start, std::size_t size) {
  return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(start) < size;
}

bool is_shared(const void* address) {
  return is_within(address, block.shared.bytes, sizeof(block.shared.bytes));
}

void run_block() {
  reset_shared();
  block.finished = block.barrier.waiting = 0;
  for (Warp& warp : block.warps) warp.waiting = 0;
  for (block.ready_count = 0; block.ready_count < block.threads; ++block.ready_count) {
    block.ready[block.ready_count] = block.ready_count;
  }

  release(&block.started);
  while (block.ready_count > 0 && block.fault == nullptr) {
    int& chosen = block.ready[draw(block.ready_count)];
    block.current = chosen;
    chosen = block.ready[--block.ready_count];
    threadIdx = block.positions[block.current];
    block.fibers[block.current]->resume();
  }
  acquire(&block.ended);
  if (block.watch != nullptr) without_watch([](TrafficCounter& counter) { counter.settle(); });
  if (block.fault == nullptr && block.finished < block.threads) {
    block.fault = "some threads wait at a barrier or a shuffle that others never reach";
  }
}

}  // namespace

const char* run_grid(const KernelCall& call, std::uint64_t seed, Watch& watch) {
  block.call = &call;
  block.fault = nullptr;
  block.random = seed;
  block.threads = static_cast<int>(call.threads.x * call.threads.y * call.threads.z);
  blockDim = call.threads;
  gridDim = call.blocks;
  for (int i = 0; i < block.threads; ++i) {
    block.positions[i] = position(i, call.threads);
    if (block.fibers[i] == nullptr) block.fibers[i] = new Fiber(run_thread, i % 16 * 256UL);
  }

  // A stride that shares no factor with the count visits every block once.
  const std::uint64_t blocks = std::uint64_t{call.blocks.x} * call.blocks.y * call.blocks.z;
  std::uint64_t stride = 1 + draw(blocks);
  while (std::gcd(stride, blocks) != 1) ++stride;
  std::uint64_t index = draw(blocks);
  for (std::uint64_t i = 0; i < blocks && block.fault == nullptr; ++i) {
    blockIdx = position(index, call.blocks);
    block.watch = std::cmp_less(i, watch.blocks) ? &watch : nullptr;
    run_block();
    index = (index + stride) % blocks;
  }
  block.watch = nullptr;

  // A fault leaves fibers in the middle of the kernel.
  for (int i = 0; i < block.threads && block.fault != nullptr; ++i) {
    delete block.fibers[i];
    block.fibers[i] = nullptr;
  }
  return block.fault;
}

void raise(const char* fault) {
  block.fault = fault;
  suspend();
}

int block_barrier(int line, bool vote) {
  Barrier& barrier = block.barrier;
  int& votes = barrier.votes[barrier.side];
  if (barrier.waiting == 0) {
    barrier.line = line;
    votes = 0;
  }
  if (barrier.line != line) raise("a block's threads wait at different barriers");
  votes += vote ? 1 : 0;
  if (block.watch != nullptr && barrier.waiting + 1 == block.threads) {
    without_watch([](TrafficCounter& counter) { counter.settle(); });
  }
  release(&votes);
  meet(barrier, 0, block.threads);
  acquire(&votes);
  return votes;
}

unsigned lane() { return block.current % warp_size; }

/// As on a GPU, neither a shuffle nor a ballot orders any memory.
std::uint64_t exchange(unsigned mask, std::uint64_t offer, unsigned source) {
  return offer_to_warp(mask, offer)[source];
}

unsigned ballot(unsigned mask, bool vote) {
  const std::uint64_t* votes = offer_to_warp(mask, vote ? 1 : 0);
  unsigned bits = 0;
  for (int i = 0; i < warp_size; ++i) bits |= static_cast<unsigned>(votes[i]) << i;
  return bits;
}

void copy_async(float* to, const float* from, int bytes, bool present) {
  if (!present) from = nullptr;
  if (!is_shared(to) || is_shared(from)) raise("a copy is not from global to shared memory");
  if ((reinterpret_cast<std::uintptr_t>(to) | reinterpret_cast<std::uintptr_t>(from)) % bytes !=
      0) {
    raise("a copy is not aligned to its size");
  }
  Copies& copies = block.copies[block.current];
  if (copies.count == Copies::most) raise("a thread has more copies than the emulator can keep");
  const int floats = bytes / static_cast<int>(sizeof(float));
  copies.list[copies.count++] = {to, from, floats};
  spoil_floats(to, floats);
  note(__builtin_return_address(0), Space::shared, to, bytes);
  note(__builtin_return_address(0), Space::global, from, bytes);
}

void wait_for_copies() {
  Copies& copies = block.copies[block.current];
  for (int i = 0; i < copies.count; ++i) {
    copy_floats(copies.list[i].to, copies.list[i].from, copies.list[i].floats);
  }
  copies.count = 0;
}

void note_access(const void* site, const void* address, std::size_t bytes, bool writes) {
  if (block.watch == nullptr) return;
  if (is_shared(address)) return note(site, Space::shared, address, bytes);
  if (!writes && is_within(address, block.watch->global_memory, block.watch->global_bytes)) {
    note(site, Space::global, address, bytes);
  }
}

void* static_shared_memory(const void* key, std::size_t bytes) {
  SharedMemory& shared = block.shared;
  for (int i = 0; i < shared.count; ++i) {
    if (shared.keys[i] == key) return shared.objects[i];
  }
  if (shared.declared + bytes > block.call->shared_limit ||
      shared.count + 1 == most_shared_objects) {
    raise("a block uses too much shared memory");
  }
  shared.keys[shared.count] = key;
  return shared.objects[shared.count++] = take_shared(bytes);
}

void* dynamic_shared_memory() { return block.shared.bytes; }

}  // namespace simt
