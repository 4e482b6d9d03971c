// The store in a checkpoint. Only slots that have been written are saved, ring after ring. What the
// kernels will index by is checked, and the books that follow from it are worked out again.
#include <algorithm>

#include "nn/state.h"
#include "replay/compact.h"
#include "replay/store.h"

namespace qflint {

void Store::clear() {
  while (!usable_.empty()) retire(usable_.back());
  std::ranges::fill(rings_, Ring{});
  for (int ring = 0; ring < shape_.rings; ++ring) write_oldest(ring);
  flush();
}

void Store::visit(const Archive& archive, const Frames& frames, int action_count) {
  const ValueShape& frame = frames.frame();
  flush();
  visit_rings(archive);
  visit_lists(archive);
  archive.number("last_ticket", last_ticket_);

  const auto visit_rows = [&]<class T>(const char* name, const kernels::Buffer<T>& rows, int width,
                                       const std::string& type, const SlotCheck& check) {
    visit_slots(archive, name, {rows.data(), type, width, rows.size() / shape_.slots() * sizeof(T)},
                check);
  };
  using Bytes = std::span<const std::byte>;
  if (shape_.compact) {
    const bool from_floats = archive.type_of("observations") == "F32";
    visit_slots(archive, "observations",
                {observations_.data(), from_floats ? "F32" : "U8", frame.size(),
                 static_cast<std::size_t>(shape_.frame_bytes), from_floats},
                {});
  } else {
    visit_rows("observations", observations_, frame.size(), tensor_type(frame),
               [&](int, Bytes rows) { check_frames(archive, "observations", frames, rows); });
  }
  if (action_count > 0) {
    visit_rows("actions", actions_, 1, "I32", [&](int, Bytes rows) {
      archive.check("actions", view_as<std::int32_t>(rows), {0, action_count - 1.0});
    });
  } else {
    visit_rows("actions", actions_, shape_.action_size, "F32", [&](int, Bytes rows) {
      archive.check("actions", view_as<float>(rows), {-1, 1});
    });
  }
  visit_rows("rewards", rewards_, shape_.agents, "F32",
             [&](int, Bytes rows) { archive.check("rewards", view_as<float>(rows)); });
  visit_rows("terminated", terminated_, shape_.agents, "U8", {});
  if (shape_.mask_size > 0) visit_rows("masks", masks_, shape_.mask_size, "U8", {});
  visit_rows("windows", info_, 3, "I32", [&](int slot, Bytes rows) {
    for (const kernels::SlotInfo& info : view_as<kernels::SlotInfo>(rows)) {
      archive.expect(is_possible(slot, info), "windows");
      books_[slot++].history = static_cast<std::uint8_t>(std::min(info.age, shape_.stack - 1));
    }
  });
  flush();
}

void Store::visit_rings(const Archive& archive) {
  archive.column("newest", rings_, &Ring::newest, {.low = -1});
  archive.column("episode_start", rings_, &Ring::episode_start);
  archive.column("waiting", rings_, &Ring::waiting);
  for (int ring = 0; ring < shape_.rings; ++ring) {
    const auto [newest, episode_start, waiting] = rings_[ring];
    archive.expect(episode_start <= waiting && waiting <= std::max<std::int64_t>(newest, 0) &&
                       (shape_.whole_episodes || newest - waiting < shape_.n_step),
                   "waiting");
    if (archive.loading()) write_oldest(ring);
  }
}

/// The order of both lists decides what is learnt: one is drawn from, and the other gives the
/// batches in which first priorities are found.
void Store::visit_lists(const Archive& archive) {
  const Archive::Bounds<std::int32_t> any_slot = {0, static_cast<double>(shape_.slots()) - 1};
  archive.list("usable", usable_, any_slot);
  archive.list("changes", changes_, any_slot);
  if (!archive.loading()) return;

  for (int position = 0; position < size(); ++position) {
    const int slot = usable_[position];
    archive.expect(!is_usable(slot) && slot % shape_.ring_size < filled(slot / shape_.ring_size),
                   "usable");
    books_[slot].position = position;
  }
  device_usable_.upload(usable_);
  for (const int slot : changes_) {
    archive.expect(!has_changed(slot), "changes");
    books_[slot].changed = true;
  }
}

/// A usable slot has been admitted, and all the frames of its window are still held.
bool Store::is_possible(int slot, const kernels::SlotInfo& info) const {
  if (!is_usable(slot)) return info.ticket == 0 && info.age == 0 && (info.ahead & ~1) == 0;
  const Ring& ring = rings_[slot / shape_.ring_size];
  const std::int64_t time =
      ring.newest - (ring.newest - slot % shape_.ring_size) % shape_.ring_size;
  const int history = std::min(info.age, shape_.stack - 1);
  return info.ticket != 0 && time < ring.waiting && info.age >= 0 &&
         info.age <= std::min<std::int64_t>(time, shape_.ring_size) && info.ahead >= 1 &&
         time + info.ahead <= ring.newest && time - history > ring.newest - shape_.ring_size;
}

int Store::filled(int ring) const {
  return static_cast<int>(std::min<std::int64_t>(rings_[ring].newest + 1, shape_.ring_size));
}

void Store::visit_slots(const Archive& archive, std::string_view name, const SlotRows& rows,
                        const SlotCheck& check) const {
  std::int64_t total = 0;
  for (int ring = 0; ring < shape_.rings; ++ring) total += filled(ring);
  archive.stream(name, rows.type, {total, rows.width}, [&](const Archive::Pass& pass) {
    const auto piece_slots = std::max(static_cast<int>((1 << 20) / rows.bytes), 1);
    std::vector<std::byte> piece;
    for (int ring = 0; ring < shape_.rings; ++ring) {
      for (int done = 0; done < filled(ring); done += piece_slots) {
        const int first = ring * shape_.ring_size + done;
        std::byte* place = static_cast<std::byte*>(rows.data) + first * rows.bytes;
        piece.resize(std::min(piece_slots, filled(ring) - done) * rows.bytes);
        if (!archive.loading()) device_.download(piece.data(), place, piece.size());
        if (rows.from_floats) {
          std::vector<float> floats(piece.size());
          pass(std::as_writable_bytes(std::span(floats)));
          archive.expect(are_bytes(floats), name);
          narrow_to_bytes(floats, piece);
        } else {
          pass(piece);
        }
        if (check) check(first, piece);
        if (archive.loading()) device_.upload(place, piece.data(), piece.size());
      }
    }
  });
}

}  // namespace qflint
