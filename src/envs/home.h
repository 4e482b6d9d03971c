#pragma once

#include <string>

#include "envs/builtin.h"

namespace qflint::envs {

/// A text game after the home world of Narasimhan, Kulkarni and Barzilay (2015). The player reads
/// about a room and a need, walks to the object that meets the need, and uses it.
///
///     0 living room | 1 garden
///     --------------+----------
///     2 bedroom     | 3 kitchen
///
/// Room i holds object i. Verb i uses it, and that completes quest i.
class Home final : public BuiltinEnv {
 public:
  static constexpr int rooms = 4;
  static constexpr int go = rooms;  ///< The last verb.
  static constexpr int verbs = rooms + 1;
  enum Direction { north = rooms, south, east, west, arguments };  ///< Numbered after the objects.

  struct State {
    int room = 0;
    int description = 0;  ///< Drawn again on entering a room.
    int quest = 0;
    int distractor = 0;  ///< The need that the player is said not to have.
    int wording = 0;
    int moves = 0;
    int command = -1;      ///< The latest command.
    bool invalid = false;  ///< Whether that command could not be carried out.
  };

  static constexpr int command(int verb, int argument) { return verb * arguments + argument; }

  Home();

  [[nodiscard]] ObservationSpace observation_space() const override;
  [[nodiscard]] std::optional<Picture> render() const override;
  [[nodiscard]] std::optional<std::string> narrate() const override;

  [[nodiscard]] const State& state() const { return state_; }

 private:
  void start(Random& random) override;
  Outcome advance(Action action, Random& random) override;
  Observation observe() override;
  void enter(int room, Random& random);
  [[nodiscard]] bool completed() const;

  State state_;
  std::string text_;  ///< The state in words.
};

}  // namespace qflint::envs
