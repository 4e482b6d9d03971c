#include "envs/home.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/tokeniser.h"

namespace qflint::envs {
namespace {

using Tokens = std::vector<std::int32_t>;

/// The quest and the distractor behind each text that the game can show.
std::map<Tokens, std::pair<int, int>> every_text() {
  Home home;
  const ObservationSpace space = home.observation_space();
  const Tokeniser tokeniser(space.vocabulary);
  std::map<Tokens, std::pair<int, int>> texts;
  for (int episode = 0; episode < 10'000; ++episode) {
    Tokens tokens(space.size());
    tokeniser.encode(home.reset(episode).text(), tokens);
    const std::pair needs = {home.state().quest, home.state().distractor};
    EXPECT_EQ(texts.emplace(tokens, needs).first->second, needs) << "one text has two meanings";
  }
  return texts;
}

int best_command(const Home::State& state) {
  if (state.room == state.quest) return Home::command(state.quest, state.quest);
  if (state.room / 2 != state.quest / 2) {
    return Home::command(Home::go, state.room < 2 ? Home::south : Home::north);
  }
  return Home::command(Home::go, state.room < state.quest ? Home::east : Home::west);
}

TEST(Home, ABagOfWordsCannotTellTheQuestFromItsDistractor) {
  const auto texts = every_text();
  ASSERT_EQ(texts.size(), 12 * 12 * 2);  // Descriptions, pairs of needs, and wordings.
  std::map<Tokens, std::multiset<std::pair<int, int>>> bags;
  for (const auto& [tokens, needs] : texts) {
    Tokens bag = tokens;
    std::ranges::sort(bag);
    bags[bag].insert(needs);
  }
  // Each bag is two equally likely texts, in which the quest and the distractor change places.
  for (const auto& [bag, meanings] : bags) {
    const auto [quest, distractor] = *meanings.begin();
    EXPECT_NE(quest, distractor);
    EXPECT_EQ(meanings, (std::multiset{std::pair{quest, distractor}, {distractor, quest}}));
  }
}

TEST(Home, KnowsEveryWordAndCutsNoTextShort) {
  for (const auto& [tokens, needs] : every_text()) {
    EXPECT_EQ(std::ranges::count(tokens, Tokeniser::unknown), 0);
    EXPECT_EQ(tokens.back(), Tokeniser::padding);
  }
}

TEST(Home, EveryQuestTakesAtMostThreeCommands) {
  Home home;
  for (int episode = 0; episode < 200; ++episode) {
    Step step = {home.reset(episode)};
    for (int moves = 0; !step.terminated; ++moves) {
      ASSERT_LT(moves, 3);
      step = home.step(best_command(home.state()));
      EXPECT_EQ(step.reward, step.terminated ? 1 : -0.01F);
      EXPECT_EQ(step.success, step.terminated);
      EXPECT_EQ(step.invalid, false);
    }
    EXPECT_TRUE(home.narrate().value().ends_with("The quest is complete."));
  }
}

TEST(Home, AllowsTwoDoorsAndOneObjectInEachRoom) {
  Home home;
  for (int episode = 0; episode < 50; ++episode) {
    int valid = 0;
    for (int command = 0; command < 40; ++command) {
      const std::string before(home.reset(episode).text());
      const Step step = home.step(command);
      if (step.invalid == false) {
        ++valid;
        continue;
      }
      EXPECT_EQ(step.reward, -0.1F);
      EXPECT_FALSE(step.terminated);
      EXPECT_EQ(step.observation.text(), before);
    }
    EXPECT_EQ(valid, 3);
  }
}

TEST(Home, EndsAfterTwentySteps) {
  Home home;
  home.reset(0);
  for (int i = 1; i <= 20; ++i) EXPECT_EQ(home.step(Home::command(Home::go, 0)).truncated, i == 20);
  EXPECT_EQ(home.narrate(), "> go television\nYou cannot do that here.");
}

}  // namespace
}  // namespace qflint::envs
