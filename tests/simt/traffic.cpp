#include "simt/traffic.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

namespace simt {
namespace {

constexpr int warp_size = 32;
constexpr int banks = 32;
constexpr int word_bytes = 4;
constexpr int sector_bytes = 32;

}  // namespace

void TrafficCounter::note(int thread, const void* site, Space space, std::uintptr_t address,
                          int bytes) {
  auto& threads = addresses_[{site, space, bytes}];
  if (std::ssize(threads) <= thread) threads.resize((thread / warp_size + 1) * warp_size);
  threads[thread].push_back(address);
}

void TrafficCounter::settle() {
  for (const auto& [site, threads] : addresses_) {
    const auto [place, space, bytes] = site;
    for (std::size_t first = 0; first < threads.size(); first += warp_size) {
      for (std::size_t nth = 0;; ++nth) {
        Lanes lanes(warp_size);
        bool any = false;
        for (int lane = 0; lane < warp_size; ++lane) {
          if (nth >= threads[first + lane].size()) continue;
          lanes[lane] = threads[first + lane][nth];
          any = true;
        }
        if (!any) break;
        space == Space::shared ? count_shared(lanes, bytes) : count_global(lanes, bytes);
      }
    }
  }
  addresses_.clear();
}

/// Shared memory serves 128 bytes at a time: a whole warp's words, or eight lanes' quads. That
/// takes as many passes as the most different words that are wanted from one bank.
void TrafficCounter::count_shared(const Lanes& lanes, int bytes) {
  const int together = std::min(warp_size, banks * word_bytes / bytes);
  for (int first = 0; first < warp_size; first += together) {
    std::set<std::uintptr_t> words;
    for (int lane = first; lane < first + together; ++lane) {
      for (int byte = 0; byte < bytes && lanes[lane] != 0; byte += word_bytes) {
        words.insert((lanes[lane] + byte) / word_bytes);
      }
    }
    if (words.empty()) continue;
    std::array<int, banks> wanted = {};
    for (const std::uintptr_t word : words) ++wanted[word % banks];
    total_.shared_requests += 1;
    total_.bank_conflicts += std::ranges::max(wanted) - 1;
  }
}

void TrafficCounter::count_global(Lanes lanes, int bytes) {
  std::erase(lanes, 0);
  std::set<std::uintptr_t> sectors;
  for (const std::uintptr_t address : lanes) {
    sectors.insert({address / sector_bytes, (address + bytes - 1) / sector_bytes});
  }
  const std::size_t wanted = std::set(lanes.begin(), lanes.end()).size() * bytes;
  total_.sectors_read += static_cast<double>(sectors.size());
  total_.sectors_needed += std::ceil(static_cast<double>(wanted) / sector_bytes);
}

}  // namespace simt
