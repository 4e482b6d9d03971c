// Templates for the public interface of an exported C file: its outline, and the functions for each
// kind of observation and of action.
#pragma once

#include <string_view>

namespace qflint::c_interface {

inline constexpr std::string_view outline = R"(// A policy, exported by qflint <version> as C99.
//
// It uses no heap and has no state of its own. Compile it as it is, and for its declarations:
//
//   #define @_DECLARATIONS_ONLY
//   #include "the name of this file"
//
// Flash: <flash> bytes of constants, and the code.
// RAM: <ram> bytes for each $_state, and a little stack.

#ifndef @_DECLARED
#define @_DECLARED

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// After any status but @_OK, no result is written. Only @_OVERFLOW changes the state.
typedef enum {
  @_OK,
  @_NULL_POINTER,
  @_WRONG_LENGTH,
  @_NOT_FINITE,
  @_NO_LEGAL_ACTION,
  @_BAD_WORD,
  @_NOT_ASCII,
  @_OVERFLOW
} $_status;

const char* $_message($_status status);

// Any stacked frames and recurrent state, and room to work in. Give each environment or thread its own.
typedef struct {
<members>} $_state;

// Starts an episode. So does a state that is all zeros, as a static one is.
$_status $_reset($_state* state);
<declarations>
#ifdef __cplusplus
}
#endif

#endif  // @_DECLARED
#ifndef @_DECLARATIONS_ONLY

<includes><constants><definitions>
// Checks an observation, and runs the network on it.
static $_status $_see($_state* state, <parameters>) {
  if (state == NULL || observation == NULL) return @_NULL_POINTER;
<statements>  return $_all_finite(state->output, <outputs>) ? @_OK : @_OVERFLOW;
}
<functions>
$_status $_reset($_state* state) {
  if (state == NULL) return @_NULL_POINTER;
  memset(state, 0, sizeof *state);
  return @_OK;
}

const char* $_message($_status status) {
  switch (status) {
    case @_OK: return "no error";
    case @_NULL_POINTER: return "a pointer is null";
    case @_WRONG_LENGTH: return "the observation has the wrong length";
    case @_NOT_FINITE: return "a value of the observation is not finite";
    case @_NO_LEGAL_ACTION: return "the mask leaves no legal action";
    case @_BAD_WORD: return "a word's id is out of range";
    case @_NOT_ASCII: return "the text is not ASCII";
    case @_OVERFLOW: return "the observation is so large that the network overflows";
  }
  return "that is not a status";
}

#endif  // @_DECLARATIONS_ONLY
)";

inline constexpr std::string_view array_declarations = R"(
// An observation is one array of <shape>. If it was flattened, the end of this file says how.
#define @_OBSERVATION_SIZE <size>
)";

inline constexpr std::string_view words_declarations = R"(
// An observation is the ids of up to this many words. Any after those, or after padding, are ignored.
#define @_OBSERVATION_SIZE <size>
)";

inline constexpr std::string_view parts_declarations = R"(
<sizes>
// Each part is one array, as the environment gives it. Of text it is the ids of up to so many words.
typedef struct {
<members>} $_observation;
)";

inline constexpr std::string_view text_declarations = R"(
#define @_PADDING <padding>
#define @_UNKNOWN_WORD <unknown>
#define @_WORD_IDS <ids>

// The id of one word of UTF-8, which is already in lower case and decomposed (Unicode's NFKD).
int32_t $_word_id(const char* word);

// Splits ASCII text into words as qflint does, and fills `words` with their ids and then padding.
$_status $_encode(const char* text, int32_t words[<most>]);
)";

inline constexpr std::string_view text_functions = R"(
typedef struct {
  const char* spelling;
  int32_t id;
} $_word;

// In the order of strcmp.
static const $_word $_vocabulary[<count>] = {
<words>};

static int $_compare_word(const void* word, const void* entry) {
  return strcmp((const char*)word, ((const $_word*)entry)->spelling);
}

int32_t $_word_id(const char* word) {
  if (word == NULL) return @_UNKNOWN_WORD;
  const void* entry = bsearch(word, $_vocabulary, <count>, sizeof($_word), $_compare_word);
  return entry == NULL ? @_UNKNOWN_WORD : ((const $_word*)entry)->id;
}

$_status $_encode(const char* text, int32_t words[<most>]) {
  if (text == NULL || words == NULL) return @_NULL_POINTER;
  for (const char* c = text; *c != '\0'; ++c) {
    if ((unsigned char)*c > 127) return @_NOT_ASCII;
  }
  for (long i = 0; i < <most>; ++i) {
    char word[<longest> + 1];
    size_t length = 0;
    for (; *text != '\0'; ++text) {
      const char c = (char)(*text >= 'A' && *text <= 'Z' ? *text - 'A' + 'a' : *text);
      if ((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9')) {
        if (length < sizeof word - 1) word[length++] = c;
      } else if (c != '\'' && length > 0) {
        break;
      }
    }
    word[length] = '\0';
    words[i] = length == 0 ? @_PADDING : $_word_id(word);
  }
  return @_OK;
}
)";

inline constexpr std::string_view choice_declarations = R"(
#define @_ACTION_COUNT <count>

// The best action. `mask` is NULL, or has a byte for each action: nonzero where it is legal.
// With stacked frames or a memory, each call of this or of $_values is one step of time.
$_status $_act($_state* state, <parameters>,
    const uint8_t* mask, int32_t* action);

// The value of each action.
$_status $_values($_state* state, <parameters>,
    float values[@_ACTION_COUNT]);
)";

inline constexpr std::string_view choice_functions = R"(
$_status $_act($_state* state, <parameters>,
    const uint8_t* mask, int32_t* action) {
  if (action == NULL) return @_NULL_POINTER;
  int32_t best = 0;
  while (mask != NULL && best < @_ACTION_COUNT && mask[best] == 0) ++best;
  if (best == @_ACTION_COUNT) return @_NO_LEGAL_ACTION;
  const $_status status = $_see(state, <arguments>);
  if (status != @_OK) return status;
  for (int32_t a = best + 1; a < @_ACTION_COUNT; ++a) {
    if ((mask == NULL || mask[a] != 0) && state->output[a] > state->output[best]) best = a;
  }
  *action = best;
  return @_OK;
}

$_status $_values($_state* state, <parameters>,
    float values[@_ACTION_COUNT]) {
  if (values == NULL) return @_NULL_POINTER;
  const $_status status = $_see(state, <arguments>);
  if (status == @_OK) memcpy(values, state->output, sizeof state->output);
  return status;
}
)";

inline constexpr std::string_view continuous_declarations = R"(
#define @_ACTION_SIZE <size>

// The action, within the environment's bounds. With stacked frames or a memory, each call is one
// step of time.
$_status $_act($_state* state, <parameters>,
    float action[@_ACTION_SIZE]);
)";

inline constexpr std::string_view continuous_functions = R"(
$_status $_act($_state* state, <parameters>,
    float action[@_ACTION_SIZE]) {
  if (action == NULL) return @_NULL_POINTER;
  const $_status status = $_see(state, <arguments>);
  if (status != @_OK) return status;
  for (long i = 0; i < @_ACTION_SIZE; ++i) {
    const float low = $_action_low[i], high = $_action_high[i];
    const float value = (low / 2 + high / 2) + (high / 2 - low / 2) * state->output[i];
    action[i] = value < low ? low : value > high ? high : value;
  }
  return @_OK;
}
)";

}  // namespace qflint::c_interface
