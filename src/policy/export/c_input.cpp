#include "policy/export/c_input.h"

#include <algorithm>
#include <set>
#include <sstream>

#include "core/text.h"
#include "policy/export/c_interface.h"
#include "policy/export/c_routines.h"

namespace qflint {
namespace {

const char* c_element(ElementType type) {
  if (type == ElementType::text) return "int32_t";
  return type == ElementType::uint8 ? "uint8_t" : "float";
}

/// The C expressions for one part of an observation.
struct CPart {
  const FramePart& part;
  std::string suffix;  ///< The suffix of the C names that belong to this part.
  std::string values;
  std::string length;
  std::string size;  ///< The name of the macro that gives its size.
};

/// Each part's suffix: "_" and its name, in lower case and with "_" for whatever C does not allow.
/// Suffixes that collide are numbered.
std::vector<std::string> suffixes_of(const Frames& frames) {
  constexpr std::size_t longest = 24;
  std::set<std::string> taken;
  std::vector<std::string> suffixes;
  for (const FramePart& part : frames.parts()) {
    std::string stem = fmt::format("_{}", fold(part.name).substr(0, longest));
    std::ranges::replace_if(
        stem, [](char c) { return (c < 'a' || c > 'z') && (c < '0' || c > '9'); }, '_');
    std::string suffix = stem;
    for (int number = 2; !taken.insert(suffix).second; ++number) {
      suffix = fmt::format("{}_{}", stem, number);
    }
    suffixes.push_back(suffix);
  }
  return suffixes;
}

void check_part(CSource& source, const CPart& c) {
  if (c.part.frame.type != ElementType::text) {
    source.statement("if ({} != {}) return @_WRONG_LENGTH;", c.length, c.size);
    if (c.part.frame.type != ElementType::float32) return;
    source.statement("if (!$_all_finite({}, {})) return @_NOT_FINITE;", c.values, c.size);
    return;
  }
  source.statement("const size_t words{0} = {1} < {2} ? {1} : {2};", c.suffix, c.length, c.size);
  source.statement("for (size_t i = 0; i < words{}; ++i) {{", c.suffix);
  source.statement("  if ({0}[i] < 0 || {0}[i] >= @_WORD_IDS) return @_BAD_WORD;", c.values);
  source.statement("}}");
}

void add_vocabulary(CSource& source, const std::string& words, const std::string& most,
                    CInputs& inputs) {
  std::map<std::string, int> ids;
  int next_id = Tokeniser::first_word;
  std::istringstream vocabulary(words);
  for (std::string word; std::getline(vocabulary, word, ' ');) ids[word] = next_id++;

  // A word holds no punctuation, so it cannot be mistaken for `$`, `@` or a `<placeholder>`.
  std::string entries;
  for (const auto& [word, id] : ids) {
    entries += fmt::format("  {{{}, {}}},\n", c_string(word), id);
    constexpr std::size_t entry_bytes = 8;  // Where pointers have 32 bits.
    source.constant_bytes += entry_bytes + word.size() + 1;
  }
  inputs.declarations += fill_in(c_interface::text_declarations, {{"most", most},
                                                                  {"padding", Tokeniser::padding},
                                                                  {"unknown", Tokeniser::unknown},
                                                                  {"ids", next_id}});
  inputs.functions = fill_in(c_interface::text_functions, {{"most", most},
                                                           {"count", ids.size()},
                                                           {"longest", Tokeniser::max_word_length},
                                                           {"words", entries}});
}

void define_pixel(CSource& source, const ValueShape& raw, bool greys, const std::string& suffix) {
  if (!greys) return source.define(c_routines::plain_pixel, {{"part", suffix}});
  const bool last = raw.channels == 3;
  source.define(c_routines::grey_pixel,
                {{"part", suffix},
                 {"red_at", last ? "3 * i" : fmt::format("i + i / {0} * 2 * {0}", raw.pixels())},
                 {"step", last ? 1 : raw.pixels()},
                 {"red", grey_weights[0]},
                 {"green", grey_weights[1]},
                 {"blue", grey_weights[2]},
                 {"half", 1 << (grey_bits - 1)},
                 {"bits", grey_bits}});
}

void define_resize(CSource& source, const ValueShape& raw, const ValueShape& frame,
                   const std::string& suffix) {
  const Preprocessor::Areas rows(raw.height, frame.height);
  const Preprocessor::Areas columns(raw.width, frame.width);
  source.constant("first_rows" + suffix, rows.first);
  source.constant({"row_weights" + suffix, {frame.height, rows.width}, rows.weights});
  source.constant("first_columns" + suffix, columns.first);
  source.constant({"column_weights" + suffix, {frame.width, columns.width}, columns.weights});
  source.define(c_routines::resize_frame, {{"part", suffix},
                                           {"planes", frame.planes},
                                           {"channels", frame.channels},
                                           {"height", frame.height},
                                           {"width", frame.width},
                                           {"image_height", raw.height},
                                           {"image_width", raw.width},
                                           {"area_height", rows.width},
                                           {"area_width", columns.width}});
}

CArray add_frames(CSource& source, const CPart& c) {
  const ValueShape raw = frame_shape(c.part.space, {});
  const ValueShape frame = frame_shape(c.part.space, c.part.settings);
  const int total = c.part.port.shape.size();
  const int older = total - frame.size();
  const bool bytes = frame.type == ElementType::uint8;
  const bool greys = raw.depth() != frame.depth();
  const bool resizes = raw.height != frame.height || raw.width != frame.width;
  if (older == 0 && !greys && !resizes) return {c.values, bytes};

  const std::string member = "frames" + c.suffix;
  CArray frames = {bytes ? source.bytes(member, total) : source.floats(member, total), bytes};
  const std::string newest = frames.from(older).name;
  if (older > 0) {
    source.statement("memmove({}, {}, {} * sizeof *{});", frames.name,
                     frames.from(frame.size()).name, older, c.values);
  }
  if (!greys && !resizes) {
    source.statement("memcpy({0}, {1}, {2} * sizeof *{1});", newest, c.values, frame.size());
    return frames;
  }
  define_pixel(source, raw, greys, c.suffix);
  if (resizes) {
    define_resize(source, raw, frame, c.suffix);
  } else {
    source.define(c_routines::copy_frame, {{"part", c.suffix}, {"size", frame.size()}});
  }
  source.statement("$_make_frame{}({}, {});", c.suffix, c.values, newest);
  return frames;
}

CArray add_normalisation(CSource& source, const CArray& x, PartStatistics statistics,
                         const std::string& suffix) {
  const std::int64_t size = std::ssize(statistics.values) / 2;
  CArray y = {source.floats("normalised" + suffix, size)};
  source.define(c_routines::normalise, {{"limit", c_literal(statistics.limit)}});
  source.statement(
      "$_normalise({}, {}, {}, {});",
      source.constant({normalisation_tensor + suffix, {2, size}, std::move(statistics.values)}),
      size, x.name, y.name);
  return y;
}

std::vector<CPart> declare_whole(const FramePart& part, CInputs& inputs) {
  const bool text = part.frame.type == ElementType::text;
  inputs.parameters =
      fmt::format("const {}* observation, size_t length", c_element(part.frame.type));
  inputs.arguments = "observation, length";
  inputs.declarations =
      fill_in(text ? c_interface::words_declarations : c_interface::array_declarations,
              {{"shape", format_shape(part.space.shape)}, {"size", part.space.size()}});
  return {{part, "", "observation", "length", "@_OBSERVATION_SIZE"}};
}

std::vector<CPart> declare_parts(CSource& source, const Frames& frames, CInputs& inputs) {
  const std::vector<std::string> suffixes = suffixes_of(frames);
  std::vector<CPart> parts;
  std::string sizes;
  std::string members;
  for (const FramePart& part : frames.parts()) {
    const std::string& suffix = suffixes[parts.size()];
    std::string size = "@_PART" + suffix + "_SIZE";
    for (char& c : size) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
    const std::string member = "observation->part" + suffix;
    parts.push_back({part, suffix, member + ".values", member + ".length", size});
    sizes += fmt::format("#define {} {}\n", size, part.space.size());
    members += fmt::format("  struct {{ const {}* values; size_t length; }} part{};  // {}\n",
                           c_element(part.frame.type), suffix, format_shape(part.space.shape));
    source.statement("if ({}.values == NULL) return @_NULL_POINTER;", member);
  }
  inputs.parameters = "const $_observation* observation";
  inputs.arguments = "observation";
  inputs.declarations =
      fill_in(c_interface::parts_declarations, {{"sizes", sizes}, {"members", members}});
  return parts;
}

}  // namespace

CInputs add_inputs(CSource& source, const PolicyModel& model) {
  const ObservationSpace& space = model.settings.observation;
  const Frames frames(space, model.settings.frames);
  CInputs inputs;
  const std::vector<CPart> parts = frames.has_parts() ? declare_parts(source, frames, inputs)
                                                      : declare_whole(frames.parts()[0], inputs);
  for (const CPart& c : parts) check_part(source, c);

  const CPart* longest_text = nullptr;
  for (const CPart& c : parts) {
    CArray& x = inputs.arrays[c.part.port.name] = add_frames(source, c);
    PartStatistics statistics = statistics_of(model, frames, c.part);
    if (!statistics.values.empty())
      x = add_normalisation(source, x, std::move(statistics), c.suffix);
    if (c.part.frame.type != ElementType::text) continue;
    inputs.lengths[c.part.port.name] = "words" + c.suffix;
    if (longest_text == nullptr || c.part.frame.width > longest_text->part.frame.width) {
      longest_text = &c;
    }
  }
  if (longest_text != nullptr) add_vocabulary(source, space.vocabulary, longest_text->size, inputs);
  for (const Port& share : frames.shares()) {
    inputs.arrays[share.name] = inputs.arrays[frames.parts()[0].port.name].from(
        static_cast<int>(share.start / sizeof(float)));
  }
  return inputs;
}

}  // namespace qflint
