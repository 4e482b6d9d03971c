// A text game of one's own: a guard says which of two doors is safe, and the player opens one.
#include <array>
#include <iostream>
#include <random>
#include <string>

#include "qflint/qflint.hpp"

namespace {

const std::array<std::string, 3> colours = {"red", "green", "blue"};

class Doors final : public qflint::Env {
 public:
  [[nodiscard]] qflint::ObservationSpace observation_space() const override {
    return {.shape = {8},  // The most words that are read.
            .type = qflint::ElementType::text,
            .vocabulary = "Take the red, green or blue door, never one."};
  }
  [[nodiscard]] qflint::ActionSpace action_space() const override { return {.count = 3}; }

  qflint::Observation reset(std::optional<std::uint64_t> seed) override {
    if (seed) random_.seed(*seed);
    safe_ = static_cast<int>(random_() % 3);
    const std::string& good = colours[safe_];
    const std::string& bad = colours[(safe_ + 1 + random_() % 2) % 3];
    text_ = random_() % 2 == 0 ? "Take the " + good + " door, never the " + bad + " one."
                               : "Never the " + bad + " door: take the " + good + " one.";
    return text_;  // A view, so the string must outlive the call.
  }

  qflint::Step step(qflint::Action action) override {
    const bool safe = action.index == safe_;
    return {.observation = "", .reward = safe ? 1.0F : -1.0F, .terminated = true, .success = safe};
  }

 private:
  std::mt19937_64 random_;
  int safe_ = 0;
  std::string text_;
};

}  // namespace

int main() {
  const Doors doors;
  qflint::Dqn agent(doors.observation_space(), doors.action_space(),
                    {.batch_size = 16,
                     .network = {.hidden = {32}, .embedding = 8, .lstm = 16},
                     .optimizer = {.learning_rate = 5e-3},
                     .epsilon = {.duration = 1'000}});
  auto [progress, policy] =
      qflint::train(agent, [] { return std::make_unique<Doors>(); }, {.steps = 2'000});

  const char* advice = "NEVER the red door... take the BLUE one!";
  const std::string& choice = colours[policy.act(advice).index];
  std::cout << advice << "\n> open " << choice << '\n';
  return choice == "blue" ? 0 : 1;
}
