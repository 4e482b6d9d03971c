#include "envs/home.h"

#include <fmt/core.h>

#include <array>
#include <iterator>
#include <string_view>

#include "envs/canvas.h"

namespace qflint::envs {
namespace {

constexpr int time_limit = 20;
constexpr int most_words = 24;
constexpr float quest_reward = 1;
constexpr float step_reward = -0.01F;
constexpr float invalid_reward = -0.1F;

struct Room {
  std::array<std::string_view, 3> descriptions;
  std::string_view need;
  std::string_view use;  ///< What happens when its object is used.
};

constexpr std::array<Room, Home::rooms> house = {{
    {{"You are in the living room. A television mutters in the corner.",
      "A sagging sofa faces a dusty screen.",
      "Someone has left the remote control on the rug, between two cushions."},
     "bored",
     "A quiz is on, and you know all the answers."},
    {{"You are in the garden. A bicycle leans against the fence.",
      "Wet grass brushes your ankles, under an open sky.",
      "Bees work the lavender beside a pair of muddy wheels."},
     "restless",
     "You pedal round the lawn until your legs ache."},
    {{"You are in the bedroom. The bed has not been made.",
      "Heavy curtains keep the light off a heap of pillows.",
      "An alarm clock ticks beside a warm quilt."},
     "sleepy",
     "You shut your eyes, and an hour goes by."},
    {{"You are in the kitchen. An apple sits on the table.",
      "The kettle is still warm, and the fridge hums.",
      "Pans hang over the stove, near a bowl of fruit."},
     "hungry",
     "It is crisp and a little sour."},
}};

/// {0} is the quest's need and {1} the distractor's. Swapping them leaves the same words, and
/// either may come first, so only what stands beside "not" tells them apart.
constexpr std::array<std::string_view, 2> wordings = {
    "You are {0} now, not {1}.",
    "You are not {1} now, but {0}.",
};

constexpr std::array<std::string_view, Home::verbs> verb_names = {"watch", "ride", "sleep", "eat",
                                                                  "go"};
constexpr std::array<std::string_view, Home::arguments> argument_names = {
    "television", "bicycle", "bed", "apple", "north", "south", "east", "west"};

/// The room in that direction, or -1 if the argument is not a door.
int neighbour(int room, int argument) {
  if (argument == (room < 2 ? Home::south : Home::north)) return room ^ 2;
  if (argument == (room % 2 == 0 ? Home::east : Home::west)) return room ^ 1;
  return -1;
}

}  // namespace

Home::Home() : BuiltinEnv({.count = verbs * arguments, .factors = {verbs, arguments}}, time_limit) {
  text_.reserve(std::size_t{10} * most_words);
}

ObservationSpace Home::observation_space() const {
  std::string prose;
  for (const Room& room : house) {
    for (const std::string_view text : room.descriptions) prose.append(text).append(" ");
    prose.append(room.need).append(" ");
  }
  for (const std::string_view wording : wordings)
    prose += fmt::format(fmt::runtime(wording), "", "");
  return {.shape = {most_words}, .type = ElementType::text, .vocabulary = prose};
}

void Home::start(Random& random) {
  state_ = {.quest = random.index(rooms)};
  state_.distractor = (state_.quest + 1 + random.index(rooms - 1)) % rooms;
  state_.wording = random.index(wordings.size());
  enter(random.index(rooms), random);
}

void Home::enter(int room, Random& random) {
  state_.room = room;
  state_.description = random.index(static_cast<int>(house[room].descriptions.size()));
}

Home::Outcome Home::advance(Action action, Random& random) {
  const int door =
      action.index / arguments == go ? neighbour(state_.room, action.index % arguments) : -1;
  ++state_.moves;
  state_.command = action.index;
  state_.invalid = door < 0 && action.index != command(state_.room, state_.room);
  if (door >= 0) enter(door, random);

  const bool success = completed();
  const float cost = state_.invalid ? invalid_reward : step_reward;
  return {.reward = success ? quest_reward : cost,
          .terminated = success,
          .success = success,
          .invalid = state_.invalid};
}

bool Home::completed() const {
  return !state_.invalid && state_.command == command(state_.quest, state_.quest);
}

Observation Home::observe() {
  text_.assign(house[state_.room].descriptions[state_.description]).append(" ");
  fmt::format_to(std::back_inserter(text_), fmt::runtime(wordings[state_.wording]),
                 house[state_.quest].need, house[state_.distractor].need);
  return text_;
}

std::optional<std::string> Home::narrate() const {
  if (state_.command < 0) return text_;
  const int verb = state_.command / arguments;
  const std::string_view reply = state_.invalid ? "You cannot do that here."
                                 : verb == go   ? std::string_view(text_)
                                                : house[state_.room].use;
  return fmt::format("> {} {}\n{}{}", verb_names[verb], argument_names[state_.command % arguments],
                     reply, completed() ? " The quest is complete." : "");
}

/// A plan of the house, with the quest's object lit, over a bar of the time that has gone.
std::optional<Picture> Home::render() const {
  constexpr int cell = 120;
  Picture picture = backdrop(2 * cell + 40, 2 * cell + 20);
  Canvas canvas(picture);
  for (int room = 0; room < rooms; ++room) {
    const Point centre = {room % 2 == 0 ? 70.0 : 70.0 + cell, room < 2 ? 70.0 : 70.0 + cell};
    canvas.box(centre, {55, 55}, 10, palette::ground);
    const Colour wanted = completed() ? palette::leaf : palette::spark;
    canvas.box({centre.x + 25, centre.y - 25}, {12, 12}, 4,
               room == state_.quest ? wanted : palette::steel);
    if (room == state_.room)
      canvas.disc(centre, 14, state_.invalid ? palette::ember : palette::sky);
  }
  const double gone = 1.0 * state_.moves / time_limit;
  canvas.line({20, 2 * cell + 22}, {20 + gone * (2 * cell - 20), 2 * cell + 22}, 3, palette::chalk);
  return picture;
}

}  // namespace qflint::envs
