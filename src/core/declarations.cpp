#include "core/declarations.h"

#include "core/parts.h"
#include "core/space.h"

namespace qflint {
namespace {

constexpr Range below_one = {.low = 0, .high = 1, .high_excluded = true};

void add_unit(Settings& list, Unit& unit, std::string help) {
  list.add_choice("unit", unit, {"steps", "updates", "episodes"}, std::move(help));
}

Settings declare_part(PartSpace& part) {
  Settings list;
  list.add("name", part.name, "");
  list.add("shape", part.shape, {1, max_observation_size}, Observation::max_dimensions, "");
  list.add_choice("type", part.type, {"float32", "uint8", "text"}, "");
  list.add_choice("channels", part.channels, {"last", "first"}, "");
  list.add("start", part.start, {0, max_observation_size}, "");
  return list;
}

}  // namespace

Settings declare(ComputeSettings& settings) {
  Settings list;
  list.add("device", settings.device,
           "auto, cpu (the tuned kernels), eigen (the plain ones), cuda or cuda:N.");
  list.add("threads", settings.threads, {0, 256},
           "Threads of the cpu device; 0 is one per core. Results do not depend on it.");
  list.add("vendor", settings.vendor,
           "On a GPU, use cuBLAS and cuDNN in place of qflint's kernels.");
  list.add_choice(
      "precision", settings.precision, {"fp32", "tf32", "bf16"},
      "The format that matmul operands may be rounded to. Sums and weights stay in fp32. "
      "A device that lacks it, or would be slower with it, uses fp32 and says so.");
  return list;
}

Settings declare(FrameSettings& settings) {
  Settings list;
  list.add("grey", settings.grey, "Convert RGB images to greyscale.");
  list.add("resize", settings.resize, {1, 4096}, 2,
           "Height and width to resize images to, by averaging areas.");
  list.add("stack", settings.stack, {1, 64},
           "How many recent frames are stacked, with zeros before an episode's start.");
  return list;
}

Settings declare(Schedule& settings) {
  Settings list;
  list.add_choice("kind", settings.kind, {"linear", "multiplicative"}, "How the value changes.");
  list.add("start", settings.start, unit_interval, "The initial value.");
  list.add("end", settings.end, unit_interval, "The final value.");
  list.add("duration", settings.duration, {0, max_count}, "Units from `start` to `end`.");
  list.add("factor", settings.factor, {.low = 0, .high = 10, .low_excluded = true},
           "The multiplier per unit.");
  add_unit(list, settings.unit, "The schedule's unit of time.");
  using enum Schedule::Kind;
  list.only_if({"duration"}, {"kind", "is linear", equals(settings.kind, linear)});
  list.only_if({"factor"}, {"kind", "is multiplicative", equals(settings.kind, multiplicative)});
  return list;
}

Settings declare(OptimizerSettings& settings) {
  Settings list;
  list.add("learning_rate", settings.learning_rate, {.low = 0, .high = 1e6, .low_excluded = true},
           "Adam's learning rate.");
  list.add("beta1", settings.beta1, below_one, "Decay of the first moment.");
  list.add("beta2", settings.beta2, below_one, "Decay of the second moment.");
  list.add("epsilon", settings.epsilon, {1e-30, 1e6},
           "Added after the bias correction, as in PyTorch.");
  list.add("max_gradient_norm", settings.max_gradient_norm, {0, 1e30},
           "Gradients are clipped to this norm; 0 is no clipping.");
  list.add("decay_steps", settings.decay_steps, {0, max_count},
           "Steps of linear decay to `final_learning_rate`; 0 is no decay.");
  list.add("final_learning_rate", settings.final_learning_rate, {0, 1e6},
           "The learning rate after `decay_steps`.");
  list.only_if({"final_learning_rate"},
               {"decay_steps", "is above 0", differs(settings.decay_steps, 0)});
  list.add("frozen_updates", settings.frozen_updates, {0, max_count},
           "The learning rate is 0 for this many initial updates.");
  list.add("warmup_updates", settings.warmup_updates, {0, max_count},
           "Updates of linear learning rate warm-up, after `frozen_updates`.");
  return list;
}

Settings declare(TargetSettings& settings) {
  Settings list;
  list.add("tau", settings.tau, {.low = 0, .high = 1, .low_excluded = true},
           "target = tau * online + (1 - tau) * target; 1 is a hard update.");
  list.add("every", settings.every, {0, max_count}, "Units between target updates; 0 is never.");
  add_unit(list, settings.unit, "What `every` counts.");
  list.add("min", settings.min, {}, "TD targets are clipped to at least this.");
  list.add("max", settings.max, {}, "TD targets are clipped to at most this.");
  list.only_if({"tau", "unit"}, {"every", "is above 0", differs(settings.every, 0)});
  return list;
}

Settings declare(ReplaySettings& settings) {
  Settings list;
  list.add("capacity", settings.capacity, {2, 1e9},
           "Replay buffer slots over all environments: one per step, plus one per episode.");
  list.add("n_step", settings.n_step, {1, 1000}, "Rewards summed before the bootstrap value.");
  list.add("clip_rewards", settings.clip_rewards,
           "Learn from rewards clipped to [-1, 1]. Scores are never clipped.");
  list.add_choice("sampler", settings.sampler, {"uniform", "proportional", "semi_stochastic"},
                  "How minibatches are sampled.");
  list.add("alpha", settings.alpha, {0, 4}, "Priority = |td_error|^alpha + 1e-8.");
  list.nest("beta", declare(settings.beta));
  list.add("top_share", settings.top_share, unit_interval,
           "The fraction of a minibatch taken by highest priority; the rest is uniform.");
  list.add_choice("first_priority", settings.first_priority, {"largest", "td_error"},
                  "A new transition's priority: the largest so far, or from its own TD error.");
  list.add_choice("hindsight", settings.hindsight, {"none", "final", "future", "episode"},
                  "Which achieved goals replace the real one.");
  list.add("hindsight_share", settings.hindsight_share, unit_interval,
           "The probability that a sample is relabelled.");
  list.add("random_shift", settings.random_shift, {0, 256},
           "Sampled images are shifted at random by up to this many pixels each way.");
  using enum Sampler;
  list.only_if({"alpha", "beta"},
               {"sampler", "is proportional", equals(settings.sampler, proportional)});
  list.only_if({"top_share"},
               {"sampler", "is semi_stochastic", equals(settings.sampler, semi_stochastic)});
  list.only_if({"first_priority"}, {"sampler", "is proportional or semi_stochastic",
                                    differs(settings.sampler, uniform)});
  list.only_if({"hindsight_share"}, {"hindsight", "is final, future or episode",
                                     differs(settings.hindsight, Hindsight::none)});
  return list;
}

Settings declare(ObservationSpace& space) {
  Settings list;
  list.add("shape", space.shape, {1, max_observation_size}, Observation::max_dimensions,
           "The raw observation's shape.");
  list.add_choice("type", space.type, {"float32", "uint8", "text", "parts"},
                  "Bytes are divided by 255.");
  list.add_choice("channels", space.channels, {"last", "first"}, "An image's layout.");
  list.add("vocabulary", space.vocabulary, "The known words, in token order.");
  list.add("agents", space.agents, {1, max_observation_size}, max_agents, "Values per agent.");
  list.add_records<PartSpace>("parts", space.parts, max_parts, declare_part, "Named parts.");
  list.add("state", space.state, {0, max_observation_size}, "Values that only critics see.");
  list.add("names", space.names, max_agents, "Agent names.");
  return list;
}

Settings declare(ActionSpace& space) {
  Settings list;
  list.add("count", space.count, {0, max_action_count}, "Discrete actions; 0 if continuous.");
  list.add("low", space.low, max_action_size, "Continuous lower bounds.");
  list.add("high", space.high, max_action_size, "Continuous upper bounds.");
  list.add("agents", space.agents, {1, max_action_size}, max_agents, "Values per agent.");
  list.add("factors", space.factors, {1, max_action_count}, max_action_factors, "Factor sizes.");
  list.add("choices", space.choices, {0, max_action_count}, max_agents, "Actions per agent.");
  list.add("masked", space.masked, "Whether observations have an action mask.");
  return list;
}

}  // namespace qflint
