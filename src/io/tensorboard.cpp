// The file is a sequence of TFRecords, each of which holds one Event message:
//
//   length (8 bytes), masked CRC of the length (4), message, masked CRC of the message (4)
#include "io/tensorboard.h"

#include <fmt/core.h>

#include <bit>
#include <chrono>
#include <cstring>
#include <fstream>
#include <optional>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <string>

#include "io/file.h"

namespace qflint {
namespace {

static_assert(std::endian::native == std::endian::little);

/// Field numbers, from TensorBoard's event.proto and summary.proto.
enum EventField : protozero::pbf_tag_type {
  event_wall_time = 1,
  event_step = 2,
  event_file_version = 3,
  event_summary = 5,
  event_session_log = 7,
  session_status = 1,
  summary_value = 1,
  value_tag = 1,
  value_simple_value = 2,
};

constexpr int session_start = 1;
constexpr std::size_t record_frame_size = 16;
constexpr std::uint64_t max_event_size = 1 << 16;

template <class Number>
std::string little_endian(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

std::string with_masked_crc(const std::string& bytes) {
  return bytes + little_endian(std::rotr(crc32c(bytes), 15) + 0xa282ead8U);
}

std::string to_record(const std::string& message) {
  return with_masked_crc(little_endian(std::uint64_t{message.size()})) + with_masked_crc(message);
}

/// The next record's message, if it is whole.
std::optional<std::string> read_record(std::istream& file) {
  std::uint64_t length = 0;
  std::string record(sizeof length, '\0');
  if (!file.read(record.data(), sizeof length)) return {};
  std::memcpy(&length, record.data(), sizeof length);
  if (length > max_event_size) return {};
  record.resize(record_frame_size + length);
  if (!file.read(&record[sizeof length], std::ssize(record) - sizeof length)) return {};
  std::string message = record.substr(sizeof length + sizeof(std::uint32_t), length);
  if (record != to_record(message)) return {};
  return message;
}

std::string event_file_name(int number) {
  return number == 0 ? EventLog::first_file : fmt::format("{}.{:04}", EventLog::first_file, number);
}

/// Reads a folder's event files as TensorBoard would, to find the steps that it would show.
struct Reading {
  explicit Reading(const std::filesystem::path& folder) {
    for (; exists(folder / event_file_name(files)); ++files) {
      std::ifstream file(folder / event_file_name(files), std::ios::binary);
      ends_well = false;
      while (const std::optional<std::string> message = read_record(file)) {
        take(*message);
        ends_well = file.peek() == std::ifstream::traits_type::eof();
      }
    }
  }

  void take(const std::string& message) {
    std::int64_t step = 0;
    for (protozero::pbf_reader event(message); event.next();) {
      const protozero::pbf_tag_type field = event.tag();
      if (field == event_step && event.wire_type() == protozero::pbf_wire_type::varint) {
        step = event.get_int64();
        continue;
      }
      event.skip();
      if (field == event_summary) steps.push_back(step);
      while (field == event_session_log && !steps.empty() && steps.back() >= step) steps.pop_back();
    }
  }

  int files = 0;
  bool ends_well = false;
  std::vector<std::int64_t> steps;
};

/// Starts an Event message, with only its wall time.
std::string event_now() {
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  std::string message;
  protozero::pbf_writer(message).add_double(event_wall_time, now.count());
  return message;
}

}  // namespace

std::uint32_t crc32c(std::string_view bytes) {
  constexpr std::uint32_t reflected_polynomial = 0x82f63b78;
  std::uint32_t crc = ~0U;
  for (const char byte : bytes) {
    crc ^= static_cast<unsigned char>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) * reflected_polynomial);
  }
  return ~crc;
}

EventLog::EventLog(const std::filesystem::path& folder, std::int64_t last_step) {
  const Reading found(folder);
  file_ = event_file_name(found.files - (found.ends_well ? 1 : 0));
  if (!found.ends_well) {
    std::string first = event_now();
    protozero::pbf_writer(first).add_string(event_file_version, "brain.Event:2");
    write_file(folder / file_, to_record(first));
  }
  // A reader may have seen events that a damaged file has since lost.
  const bool may_be_ahead = found.files > 0 && !found.ends_well;
  if (!may_be_ahead && (found.steps.empty() || found.steps.back() <= last_step)) return;
  std::string restart = event_now();
  {
    protozero::pbf_writer event(restart);
    event.add_int64(event_step, last_step + 1);
    protozero::pbf_writer(event, event_session_log).add_enum(session_status, session_start);
  }
  // Twice, because TensorBoard takes the first that it sees for the start of the run.
  append_file(folder / file_, to_record(restart) + to_record(restart));
}

std::vector<std::int64_t> EventLog::steps_in(const std::filesystem::path& folder) {
  return Reading(folder).steps;
}

void EventLog::append(const std::filesystem::path& folder, std::int64_t step,
                      std::span<const Scalar> scalars) const {
  std::string message = event_now();
  {
    protozero::pbf_writer event(message);
    event.add_int64(event_step, step);
    protozero::pbf_writer summary(event, event_summary);
    for (const Scalar& scalar : scalars) {
      protozero::pbf_writer value(summary, summary_value);
      value.add_string(value_tag, scalar.tag.data(), scalar.tag.size());
      value.add_float(value_simple_value, static_cast<float>(scalar.value));
    }
  }  // The writers fill in their lengths as they go out of scope.
  append_file(folder / file_, to_record(message));
}

}  // namespace qflint
