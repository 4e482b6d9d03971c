#include "kernels/simd/amx.h"

#include <type_traits>

#include "kernels/simd/amx_model.h"

// A process needs the system's permission to use AMX, which qflint asks for only on Linux.
#if defined(__x86_64__) && defined(__linux__)
#define QFLINT_HAS_AMX 1
#endif

namespace qflint::kernels::simd {
namespace {

constexpr TileConfig whole_tiles = {.row_bytes = {64, 64, 64, 64, 64, 64, 64, 64},
                                    .rows = {16, 16, 16, 16, 16, 16, 16, 16}};

/// The only state of the software model that outlasts a matmul. It catches a use of unconfigured
/// tiles, which would crash on the hardware.
thread_local bool is_model_configured = false;

#ifdef QFLINT_HAS_AMX
/// AmxModel's interface, with the real instructions. They are in assembly because GCC 12's
/// intrinsics do not tell the compiler which memory they read.
struct AmxHardware {
  static void configure() { asm volatile("ldtilecfg %0" : : "m"(whole_tiles)); }
  static void release() { asm volatile("tilerelease"); }

  template <int Tile>
  static void zero() {
    asm volatile("tilezero %%tmm%c0" : : "i"(Tile));
  }
  template <int Tile>
  static void load(const std::byte* from, std::ptrdiff_t stride) {
    asm volatile("tileloadd (%0,%1,1), %%tmm%c2" : : "r"(from), "r"(stride), "i"(Tile) : "memory");
  }
  template <int Tile>
  static void store(void* to, std::ptrdiff_t stride) {
    asm volatile("tilestored %%tmm%c2, (%0,%1,1)" : : "r"(to), "r"(stride), "i"(Tile) : "memory");
  }
  template <class Sum, int C, int A, int B>
  static void multiply_add() {
    if constexpr (std::is_same_v<Sum, float>) {
      asm volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(C), "i"(A), "i"(B));
    } else {
      asm volatile("tdpbusd %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(C), "i"(A), "i"(B));
    }
  }
};
#endif

/// Tiles 0 to 3 hold the sums, 4 and 5 hold A, and 6 and 7 hold B.
template <class Sum, class Unit>
[[gnu::noinline]] void multiply_strips(Unit unit, TileStrip a, TileStrip b, int steps, Sum* sums) {
  constexpr std::ptrdiff_t word = 4;
  unit.template zero<0>();
  unit.template zero<1>();
  unit.template zero<2>();
  unit.template zero<3>();
  for (int step = 0; step < steps; ++step) {
    const std::byte* rows = static_cast<const std::byte*>(a.data) + step * a.step * word;
    const std::byte* columns = static_cast<const std::byte*>(b.data) + step * b.step * word;
    unit.template load<4>(rows, a.row * word);
    unit.template load<6>(columns, b.row * word);
    unit.template multiply_add<Sum, 0, 4, 6>();
    unit.template load<7>(columns + b.second * word, b.row * word);
    unit.template multiply_add<Sum, 1, 4, 7>();
    unit.template load<5>(rows + a.second * word, a.row * word);
    unit.template multiply_add<Sum, 2, 5, 6>();
    unit.template multiply_add<Sum, 3, 5, 7>();
  }
  Sum* const lower = sums + std::ptrdiff_t{amx_side} * amx_block;
  unit.template store<0>(sums, amx_block * word);
  unit.template store<1>(sums + amx_side, amx_block * word);
  unit.template store<2>(lower, amx_block * word);
  unit.template store<3>(lower + amx_side, amx_block * word);
}

template <class Sum>
void multiply_on([[maybe_unused]] Amx amx, TileStrip a, TileStrip b, int steps, Sum* sums) {
#ifdef QFLINT_HAS_AMX
  if (amx == Amx::hardware) return multiply_strips(AmxHardware(), a, b, steps, sums);
#endif
  if (!is_model_configured) fail("AMX was used while its tiles were not configured");
  multiply_strips(AmxModel(whole_tiles), a, b, steps, sums);
}

}  // namespace

AmxTiles::AmxTiles(Amx amx) : amx_(amx) {
  if (amx_ == Amx::model) is_model_configured = true;
#ifdef QFLINT_HAS_AMX
  if (amx_ == Amx::hardware) AmxHardware::configure();
#endif
}

/// Released tiles need not be saved when the system switches threads.
AmxTiles::~AmxTiles() {
  if (amx_ == Amx::model) is_model_configured = false;
#ifdef QFLINT_HAS_AMX
  if (amx_ == Amx::hardware) AmxHardware::release();
#endif
}

void AmxTiles::multiply(TileStrip a, TileStrip b, int steps, float* sums) const {
  multiply_on(amx_, a, b, steps, sums);
}

void AmxTiles::multiply(TileStrip a, TileStrip b, int steps, std::int32_t* sums) const {
  multiply_on(amx_, a, b, steps, sums);
}

}  // namespace qflint::kernels::simd
