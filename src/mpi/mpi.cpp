// Ranks over MPI. Each call starts with a small non-blocking all-gather of which call every rank is
// making. So ranks that are out of step, or that have exited, are detected before any rank enters a
// collective that would hang. A small payload travels in that all-gather, with no second call.
#include <mpi.h>

#include <algorithm>
#include <climits>
#include <cstring>
#include <optional>

#include "core/require.h"
#include "core/text.h"
#include "io/number.h"
#include "mpi/watchdog.h"
#include "mpi/world.h"

namespace qflint::mpi {
namespace {

struct Call {
  std::array<char, 24> purpose;
  std::uint64_t size;
  std::array<std::byte, 96> bytes;
};

/// The message that a rank sends to every other rank as it leaves.
struct Farewell {
  std::int64_t calls;
  std::array<char, 504> cause;  ///< Empty unless it has failed.
};

double seconds_of_patience() {
  const char* given = std::getenv("QFLINT_RANK_TIMEOUT");
  const double seconds = given != nullptr ? parse_number(given).value_or(0) : 1800;
  require(seconds >= 1, "QFLINT_RANK_TIMEOUT must be at least 1 second, not '{:.40}'",
          printable(given != nullptr ? given : ""));
  return seconds;
}

/// MPI's counts are ints, which limits a call's size. Within one machine, where a message is cheap,
/// it is faster to sum and scale smaller pieces that stay in the cache.
constexpr std::size_t most_in_a_call = 1 << 28;
constexpr std::size_t cached_floats = 1 << 16;

template <class T, class Work>
void in_pieces(std::span<T> values, std::size_t most, const Work& work) {
  for (std::size_t at = 0; at < values.size(); at += most) {
    work(&values[at], static_cast<int>(std::min(most, values.size() - at)));
  }
}

class MpiWorld final : public World {
 public:
  MpiWorld(MPI_Comm ranks, int rank, int size, int local_rank, bool on_one_machine, bool owns_mpi,
           double patience)
      : World(rank, size, local_rank),
        ranks_(ranks),
        on_one_machine_(on_one_machine),
        owns_mpi_(owns_mpi),
        calls_(size),
        farewells_(size),
        watchdog_(new Watchdog(rank, patience)) {}

  void gather(const char* purpose, std::span<const std::byte> own,
              std::span<std::byte> all) override {
    const bool small = own.size() <= own_call_.bytes.size();
    if (small) std::ranges::copy(own, own_call_.bytes.begin());
    const Wait wait(*this, purpose, own.size());
    for (int other = 0; small && other < size(); ++other) {
      std::copy_n(calls_[other].bytes.begin(), own.size(), all.data() + other * own.size());
    }
    if (small) return;
    require(all.size() <= INT_MAX, "the ranks' {} are more than 2 GB together", purpose);
    std::memmove(&all[rank() * own.size()], own.data(), own.size());
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_BYTE, all.data(), static_cast<int>(own.size()), MPI_BYTE,
                  ranks_);
  }

  void broadcast(const char* purpose, std::span<std::byte> bytes) override {
    const Wait wait(*this, purpose, bytes.size());
    in_pieces(bytes, most_in_a_call,
              [&](std::byte* some, int count) { MPI_Bcast(some, count, MPI_BYTE, 0, ranks_); });
  }

  void average(const char* purpose, std::span<float> values) override {
    const Wait wait(*this, purpose, values.size());
    const float share = 1.0F / static_cast<float>(size());
    in_pieces(values, on_one_machine_ ? cached_floats : most_in_a_call,
              [&](float* some, int count) {
                MPI_Allreduce(MPI_IN_PLACE, some, count, MPI_FLOAT, MPI_SUM, ranks_);
                for (float& value : std::span(some, count)) value *= share;
              });
  }

  void fail_with(std::string_view cause) override {
    if (failure_.empty()) failure_ = fmt::format("rank {} failed: {}", rank(), cause);
    say_farewell();
  }

  void set_waiting(bool waiting) override { watchdog_->wait_for(waiting ? "GPUs" : nullptr); }

  void leave(int exit_code) override {
    int ended = 0;
    MPI_Finalized(&ended);  // The program that started MPI may have finalised it already.
    if (ended != 0 || has_left_) return;
    has_left_ = true;
    if (exit_code != 0 || !failure_.empty()) MPI_Abort(ranks_, std::max(exit_code, 1));
    say_farewell();
    while (std::count(farewells_.begin(), farewells_.end(), std::nullopt) > 1) {
      if (!hear_a_farewell()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    MPI_Waitall(static_cast<int>(sendings_.size()), sendings_.data(), MPI_STATUSES_IGNORE);
    if (owns_mpi_) MPI_Finalize();
  }

 private:
  /// Synchronises with the other ranks, and keeps the watchdog armed until the call ends.
  struct Wait {
    Wait(MpiWorld& ranks, const char* purpose, std::size_t size) : watchdog(*ranks.watchdog_) {
      ranks.meet(purpose, size);
    }
    Wait(const Wait&) = delete;
    Wait& operator=(const Wait&) = delete;
    ~Wait() { watchdog.wait_for(nullptr); }

    Watchdog& watchdog;
  };

  void meet(const char* purpose, std::size_t size) {
    if (!failure_.empty() || has_left_) give_up(has_left_ ? "this rank has left" : failure_);
    own_call_.purpose = {};
    std::string_view(purpose).copy(own_call_.purpose.data(), own_call_.purpose.size() - 1);
    own_call_.size = size;
    watchdog_->wait_for(purpose);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallgather(&own_call_, sizeof(Call), MPI_BYTE, calls_.data(), sizeof(Call), MPI_BYTE,
                   ranks_, &request);
    ++count_;
    constexpr unsigned polls_between_looks = 1 << 12;
    int done = 0;
    for (unsigned polls = 1; MPI_Test(&request, &done, MPI_STATUS_IGNORE), done == 0; ++polls) {
      if (polls % polls_between_looks == 0) look_for_leavers(purpose);
    }
    for (int other = 1; other < this->size(); ++other) {
      const Call& theirs = calls_[other];
      if (theirs.purpose == calls_[0].purpose && theirs.size == calls_[0].size) continue;
      give_up(fmt::format(
          "the ranks are out of step: rank 0 is at their {} (of size {}), and rank {} at their {} "
          "(of size {}). Each must make the same calls on its agent, in the same order",
          calls_[0].purpose.data(), calls_[0].size, other, theirs.purpose.data(), theirs.size));
    }
  }

  /// Fails if a rank has failed, or has left without making this call. One that left after making
  /// it was only faster.
  void look_for_leavers(const char* purpose) {
    hear_a_farewell();
    for (int other = 0; other < size(); ++other) {
      const std::optional<Farewell>& last = farewells_[other];
      if (last && last->cause[0] != 0) give_up(last->cause.data());
      if (!last || last->calls >= count_) continue;
      give_up(fmt::format("rank {} has ended, though the others need its {}", other, purpose));
    }
  }

  [[noreturn]] void give_up(std::string cause) {
    watchdog_->wait_for(nullptr);
    failure_ = std::move(cause);
    if (!has_left_) say_farewell();
    fail("{}", failure_);
  }

  void say_farewell() {
    if (!sendings_.empty()) return;
    own_farewell_.calls = count_;
    failure_.copy(own_farewell_.cause.data(), own_farewell_.cause.size() - 1);
    sendings_.assign(size(), MPI_REQUEST_NULL);
    for (int other = 0; other < size(); ++other) {
      if (other == rank()) continue;
      MPI_Isend(&own_farewell_, sizeof(Farewell), MPI_BYTE, other, 0, ranks_, &sendings_[other]);
    }
  }

  bool hear_a_farewell() {
    int has_come = 0;
    MPI_Status status = {};
    MPI_Iprobe(MPI_ANY_SOURCE, 0, ranks_, &has_come, &status);
    if (has_come == 0) return false;
    MPI_Recv(&farewells_[status.MPI_SOURCE].emplace(), sizeof(Farewell), MPI_BYTE,
             status.MPI_SOURCE, 0, ranks_, MPI_STATUS_IGNORE);
    return true;
  }

  MPI_Comm ranks_;
  bool on_one_machine_;
  bool owns_mpi_;
  std::int64_t count_ = 0;  ///< The number of calls so far.
  Call own_call_ = {};      ///< MPI may still use this and `calls_` after an abandoned call.
  std::vector<Call> calls_;
  Farewell own_farewell_ = {};
  std::vector<MPI_Request> sendings_;
  std::vector<std::optional<Farewell>> farewells_;
  std::string failure_;
  bool has_left_ = false;
  Watchdog* watchdog_;
};

}  // namespace

// A program may have started MPI itself, as mpi4py does. A communicator of its own keeps qflint's
// messages apart from that program's.
std::shared_ptr<World> connect(int launched) {
  const double patience = seconds_of_patience();
  int started = 0;
  int threading = 0;
  MPI_Initialized(&started);
  if (started == 0) {
#ifdef OPEN_MPI
    // Above 4 kB, Open MPI's shared-memory transport needs a handshake and a system call for each
    // message. With these limits, a small network's gradients are averaged in a third of the time.
    for (const char* limit : {"eager_limit", "max_send_size"}) {
      const char* module = OMPI_MAJOR_VERSION < 5 ? "vader" : "sm";
      setenv(fmt::format("OMPI_MCA_btl_{}_{}", module, limit).c_str(), "65536", /*overwrite=*/0);
    }
#endif
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &threading);
  }
  MPI_Comm ranks = MPI_COMM_NULL;
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &ranks);
  MPI_Comm_set_errhandler(ranks, MPI_ERRORS_ARE_FATAL);
  MPI_Comm_split_type(ranks, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  int rank = 0;
  int size = 0;
  int local_rank = 0;
  MPI_Comm_rank(ranks, &rank);
  MPI_Comm_size(ranks, &size);
  MPI_Comm_rank(machine, &local_rank);
  int local_size = 0;
  MPI_Comm_size(machine, &local_size);
  MPI_Comm_free(&machine);
  require(size == launched,
          "{} processes were started, but MPI joins only {}: use the mpirun of the MPI that qflint "
          "was built with",
          launched, size);
  return std::make_shared<MpiWorld>(ranks, rank, size, local_rank, local_size == size, started == 0,
                                    patience);
}

}  // namespace qflint::mpi
