// Saves and loads the store. Only slots that have been written are saved, ring after ring. Values
// that kernels will use as indices are validated, and derived bookkeeping is recomputed.
#include <algorithm>

#include "nn/state.h"
#include "replay/compact.h"
#include "replay/store.h"

namespace qflint {

SavedBooks Store::visit(const Archive& archive, const Frames& frames, int action_count) {
  const ValueShape& frame = frames.frame();
  SavedBooks saved = {&device_, shape_, rings_.to_vector(), std::vector<bool>(shape_.slots()),
                      std::vector<bool>(shape_.slots())};
  visit_rings(archive, saved);
  visit_lists(archive, saved);

  const auto visit_rows = [&]<class T>(const char* name, const kernels::Buffer<T>& rows, int width,
                                       const std::string& type,
                                       const SavedBooks::SlotCheck& check) {
    saved.visit_slots(archive, name,
                      {rows.data(), type, width, rows.size() / shape_.slots() * sizeof(T)}, check);
  };
  using Bytes = std::span<const std::byte>;
  if (shape_.compact) {
    const bool from_floats = archive.type_of("observations") == "F32";
    saved.visit_slots(archive, "observations",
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
      const double limit = shape_.unclipped_actions ? FLT_MAX : 1;
      archive.check("actions", view_as<float>(rows), {-limit, limit});
    });
  }
  visit_rows("rewards", rewards_, shape_.agents, "F32",
             [&](int, Bytes rows) { archive.check("rewards", view_as<float>(rows)); });
  visit_rows("terminated", terminated_, shape_.agents, "U8", {});
  if (shape_.mask_size > 0) visit_rows("masks", masks_, shape_.mask_size, "U8", {});
  visit_rows("windows", info_, 3, "I32", [&](int slot, Bytes rows) {
    for (const kernels::SlotInfo& info : view_as<kernels::SlotInfo>(rows)) {
      archive.expect(saved.is_possible(slot++, info), "windows");
    }
  });
  return saved;
}

void Store::visit_rings(const Archive& archive, SavedBooks& saved) {
  using kernels::Ring;
  archive.column("newest", saved.rings, &Ring::newest, {.low = -1});
  archive.column("episode_start", saved.rings, &Ring::episode_start);
  archive.column("waiting", saved.rings, &Ring::waiting);
  for (const auto& [newest, episode_start, waiting, head] : saved.rings) {
    archive.expect(episode_start <= waiting && waiting <= std::max<std::int64_t>(newest, 0) &&
                       (shape_.whole_episodes || newest - waiting < shape_.n_step),
                   "waiting");
  }
  if (archive.loading()) put_rings(saved.rings);
}

/// A file holds the lists of each kind concatenated. Their order affects training: the usable lists
/// are sampled from, and the change lists decide the batches that compute first priorities.
void Store::visit_lists(const Archive& archive, SavedBooks& saved) {
  using kernels::SlotList;
  const kernels::ReplayBooks layout = books();
  std::vector<SlotList> lists = lists_.to_vector();
  std::vector<std::int32_t> entries(archive.loading() ? shape_.slots() : 0);

  const auto visit_kind = [&](const char* name, kernels::Buffer<std::int32_t>& buffer,
                              std::int32_t SlotList::*length, std::vector<bool>& listed) {
    std::vector<std::int32_t> slots;
    for (int i = 0; i < layout.list_count(); ++i) {
      const int count = lists[i].*length;
      if (count == 0) continue;
      slots.resize(slots.size() + count);
      device_.download(&slots[slots.size() - count], buffer.data() + layout.first_slot_of(i),
                       count * sizeof(std::int32_t));
    }
    archive.list(name, slots, {0, static_cast<double>(shape_.slots()) - 1});
    for (const int slot : slots) {
      const int ring = slot / shape_.ring_size;
      archive.expect(!listed[slot] && slot % shape_.ring_size < saved.filled(ring), name);
      listed[slot] = true;
      if (!archive.loading() || buffer.size() == 0) continue;
      const int i = ring / kernels::rings_in_a_list;
      entries[layout.first_slot_of(i) + (lists[i].*length)++] = slot;
    }
    if (buffer.size() > 0) buffer.upload(entries);
  };

  visit_kind("changes", changes_, &SlotList::changes, saved.changed);
  visit_kind("usable", usable_, &SlotList::size, saved.usable);
  if (!archive.loading()) return;
  std::vector<std::int32_t> positions(shape_.slots());
  for (int i = 0; i < layout.list_count(); ++i) {
    for (int at = 0; at < lists[i].size; ++at)
      positions[entries[layout.first_slot_of(i) + at]] = at;
  }
  positions_.upload(positions);
  if (shape_.notes_changes) {
    changed_.upload(std::vector<std::uint8_t>(saved.changed.begin(), saved.changed.end()));
  }
  lists_.upload(lists);
}

/// Whether a slot's info is consistent. A usable slot must have been admitted for sampling, and all
/// the frames of its window must still be stored.
bool SavedBooks::is_possible(int slot, const kernels::SlotInfo& info) const {
  if (!usable[slot]) return info.ticket == 0 && info.age == 0 && (info.ahead & ~1) == 0;
  const kernels::Ring& ring = rings[slot / shape.ring_size];
  const std::int64_t time = ring.newest - (ring.newest - slot % shape.ring_size) % shape.ring_size;
  const int history = std::min(info.age, shape.stack - 1);
  return info.ticket != 0 && time < ring.waiting && info.age >= 0 &&
         info.age <= std::min<std::int64_t>(time, shape.ring_size) && info.ahead >= 1 &&
         time + info.ahead <= ring.newest && time - history > ring.newest - shape.ring_size;
}

int SavedBooks::filled(int ring) const {
  return static_cast<int>(std::min<std::int64_t>(rings[ring].newest + 1, shape.ring_size));
}

void SavedBooks::visit_slots(const Archive& archive, std::string_view name, const SlotRows& rows,
                             const SlotCheck& check) const {
  std::int64_t total = 0;
  for (int ring = 0; ring < shape.rings; ++ring) total += filled(ring);
  archive.stream(name, rows.type, {total, rows.width}, [&](const Archive::Pass& pass) {
    const auto piece_slots = std::max(static_cast<int>((1 << 20) / rows.bytes), 1);
    std::vector<std::byte> piece;
    for (int ring = 0; ring < shape.rings; ++ring) {
      for (int done = 0; done < filled(ring); done += piece_slots) {
        const int first = ring * shape.ring_size + done;
        std::byte* place = static_cast<std::byte*>(rows.data) + first * rows.bytes;
        piece.resize(std::min(piece_slots, filled(ring) - done) * rows.bytes);
        if (!archive.loading()) device->download(piece.data(), place, piece.size());
        if (rows.from_floats) {
          std::vector<float> floats(piece.size());
          pass(std::as_writable_bytes(std::span(floats)));
          archive.expect(are_bytes(floats), name);
          narrow_to_bytes(floats, piece);
        } else {
          pass(piece);
        }
        if (check) check(first, piece);
        if (archive.loading()) device->upload(place, piece.data(), piece.size());
      }
    }
  });
}

}  // namespace qflint
