#include <atomic>
#include <cmath>
#include <future>
#include <thread>

#include "support/messages.h"
#include "support/policies.h"

namespace qflint::test {
namespace {

const PolicySettings layered = {{{1}}, {2}, {}, {.hidden = {16, 16}}};
const std::vector<float> one = {1};

/// Every parameter is k, so a Q-value shows whether all its layers were of one edition.
std::shared_ptr<PolicyModel> edition(int k) {
  return std::make_shared<PolicyModel>(
      layered, std::vector<float>(network_of(layered).size(), static_cast<float>(k)));
}

float value_of(int k) { return static_cast<float>(16 * k * (16 * k * 2 * k + k) + k); }

/// A policy that calls `on_free` when its weights are freed.
Policy watched(int k, const std::function<void()>& on_free) {
  return policy_of(std::shared_ptr<const PolicyModel>(new PolicyModel(*edition(k)),
                                                      [on_free](const PolicyModel* model) {
                                                        delete model;
                                                        on_free();
                                                      }));
}

QFLINT_FOR_EVERY_POLICY(Swapping);

TEST_P(Swapping, ChangesTheWeightsAndKeepsTheFrames) {
  Policy policy = random_policy(GetParam().settings);
  Policy copy = policy;
  Policy newer = random_policy(GetParam().settings, 1);
  RandomObservations observations(policy.observation_space());
  const Observation first = observations.next();
  EXPECT_NE(outputs_of(copy, first), outputs_of(newer, first));

  policy.publish(newer);
  EXPECT_EQ(copy.version(), 0);
  const Observation second = observations.next();
  EXPECT_EQ(outputs_of(copy, second), outputs_of(newer, second));
  EXPECT_EQ(copy.version(), 1);
  EXPECT_EQ(model_of(policy), model_of(newer));
}

TEST(Swap, IsRefusedForAnotherShapeOrDivergedWeights) {
  Policy policy = policy_of(edition(1));
  PolicySettings other = layered;
  other.network.activation = Activation::tanh;
  EXPECT_REFUSED(policy.publish(random_policy(other)), "network.activation is \"tanh\"");
  EXPECT_REFUSED(policy.publish(policy.quantised()), "int8 is true");
  const std::vector<float> diverged(network_of(layered).size(), NAN);
  EXPECT_REFUSED(policy.publish(policy_of(std::make_shared<PolicyModel>(layered, diverged))),
                 "diverged");
  EXPECT_EQ(policy.values(one)[0], value_of(1));
}

TEST(Swap, KeepsAtMostTwoEditionsForAnIdleCopy) {
  int freed = 0;
  Policy policy = watched(1, [&] { ++freed; });
  for (int i = 0; i < 10; ++i) policy.publish(watched(2, [&] { ++freed; }));
  EXPECT_EQ(freed, 9);
}

TEST(Swap, ActingThreadsSeeWholeEditionsInOrderAndFreeNone) {
  constexpr int swaps = 300;
  const std::thread::id publisher = std::this_thread::get_id();
  std::atomic<int> freed_here = 0;
  std::atomic<int> freed_elsewhere = 0;
  const auto on_free = [&] {
    ++(std::this_thread::get_id() == publisher ? freed_here : freed_elsewhere);
  };
  Policy policy = watched(1, on_free);
  std::vector<Policy> copies(3, policy);
  std::atomic<int> wrong = 0;
  std::atomic<std::int64_t> newest_seen = 0;
  std::vector<std::jthread> threads;
  threads.reserve(copies.size());
  for (Policy& copy : copies) {
    threads.emplace_back([&] {
      for (std::int64_t seen = 0; seen < swaps; seen = copy.version()) {
        const float value = copy.values(one)[1];
        if (value != value_of(1 + copy.version() % 9) || copy.version() < seen) ++wrong;
        if (copy.version() > seen) newest_seen = copy.version();
        std::this_thread::yield();
      }
    });
  }
  for (int version = 1; version <= swaps; ++version) {
    policy.publish(watched(1 + version % 9, on_free));
    while (version % 50 == 0 && newest_seen <= version - 50) std::this_thread::yield();
  }
  threads.clear();
  EXPECT_EQ(wrong, 0);
  EXPECT_EQ(freed_elsewhere, 0);
  EXPECT_GE(freed_here, swaps - 8);
}

TEST(Swap, ActingGoesOnWhileThePublishingThreadIsSuspendedHalfWay) {
  std::promise<void> suspended;
  std::promise<void> resumed;
  Policy early = policy_of(edition(1));
  Policy late = early;
  // Edition 2 is freed as the publisher of edition 4 passes `early`, which alone has taken it. The
  // publisher then holds the lock, and has not yet reached `late`.
  early.publish(watched(2, [&] {
    suspended.set_value();
    resumed.get_future().wait();
  }));
  early.act(one);
  early.publish(policy_of(edition(3)));
  early.act(one);
  const Policy fourth = policy_of(edition(4));
  std::thread publisher([&] { early.publish(fourth); });

  suspended.get_future().wait();
  for (int i = 0; i < 100; ++i) {
    EXPECT_EQ(early.values(one)[0], value_of(4));
    EXPECT_EQ(late.values(one)[0], value_of(3));
  }
  resumed.set_value();
  publisher.join();
  EXPECT_EQ(late.values(one)[0], value_of(4));
}

}  // namespace
}  // namespace qflint::test
