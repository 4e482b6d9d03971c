// The settings that agents share. Their names are the keys of the TOML files, and docs/settings.md
// gives the meaning and the range of each.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

namespace qflint {

enum class Activation { identity, relu, tanh, elu, leaky_relu, gelu, silu };
enum class Loss { huber, squared };
enum class Padding { valid, same };
/// How a Q-network gives each action's return: as its mean alone, or as a whole distribution.
enum class Distribution { none, categorical, quantile };
/// The cell of a recurrent layer.
enum class RecurrentCell { none, gru, lstm };

/// What a schedule or an interval counts. Steps are summed over all environments.
enum class Unit { steps, updates, episodes };

/// What the operands of dense and convolutional layers' matmuls are rounded to while learning.
/// Sums, weights and everything else stay in fp32.
enum class Precision { fp32, tf32, bf16 };

/// Where the arithmetic runs.
struct ComputeSettings {
  std::string device = "auto";            ///< auto, cpu, eigen, cuda or cuda:N.
  int threads = 1;                        ///< On the cpu device; 0 is one per core.
  bool vendor = false;                    ///< On a GPU, use cuBLAS and cuDNN.
  Precision precision = Precision::fp32;  ///< A device that lacks it uses fp32, and says so.
};

/// One value in `kernel` or `stride` serves both directions; two are height and width.
struct Convolution {
  int filters = 32;
  std::vector<int> kernel = {3};
  std::vector<int> stride = {1};
  Padding padding = Padding::valid;
  std::vector<int> pad =
      {};  ///< Explicit zeros: {all}, {rows, columns}, {top, bottom, left, right}.
};

/// One of a list of layers. A field that is left as it is here takes its kind's default.
/// docs/networks.md gives the kinds, and the fields of each.
struct LayerSettings {
  std::string kind;
  int units = 0;
  int filters = 0;
  std::vector<int> kernel = {};  ///< These four are as in a Convolution.
  std::vector<int> stride = {};
  Padding padding = Padding::valid;
  std::vector<int> pad = {};
  std::vector<LayerSettings> layers = {};  ///< Of a residual block.
};

/// Convolutions for each image and an LSTM for each text. Their features are joined with the
/// vectors, and then come hidden dense layers and a linear head.
struct NetworkSettings {
  std::vector<Convolution> convolutions = {};
  std::vector<int> hidden = {64, 64};
  Activation activation = Activation::relu;
  bool dueling = false;
  int embedding = 20;       ///< For text: the values that stand for a word...
  int lstm = 100;           ///< ...and the units that read them.
  bool factored = false;    ///< A head for each of the action space's factors.
  bool layer_norm = false;  ///< In each convolution and hidden layer, before its activation.
  std::vector<std::string> inputs = {};    ///< The parts of an observation that it sees; or all.
  std::vector<LayerSettings> layers = {};  ///< In place of `convolutions` and `hidden`.
  int dueling_hidden = 0;  ///< If not 0, each dueling stream has a hidden layer of this width.
  Distribution distribution = Distribution::none;  ///< From here on they are for Dqn alone.
  int atoms = 51;                                  ///< A distribution's atoms, or its quantiles.
  double value_min = -10;  ///< The first and the last atom of a categorical one.
  double value_max = 10;
  bool noisy = false;  ///< Dense layers have learnt noise while the agent explores and learns.
  RecurrentCell recurrent =
      RecurrentCell::none;  ///< For any agent: a memory, before the hidden layers.
  int recurrent_size = 64;
};

/// How an agent with a recurrent network learns through time.
struct SequenceSettings {
  int length = 16;  ///< The steps that a gradient goes back through.
  int burn_in = 8;  ///< From a replay: the steps before those, which only warm the state up.
};

/// How an agent other than Maddpg learns for a team. See docs/teams.md.
struct TeamSettings {
  enum class Networks {
    joint,      ///< One network makes one choice for the whole team.
    per_agent,  ///< In the other three, each agent acts on its own observation.
    per_group,
    shared
  };

  Networks networks = Networks::joint;
  bool vdn = false;  ///< For Dqn: those that share a network learn the sum of their Q-values.
};

/// What happens to an observation before a network sees it.
struct FrameSettings {
  bool grey = false;
  std::vector<int> resize = {};  ///< {height, width}.
  int stack = 1;
};

/// A value that moves from `start` to `end`, and stays there.
struct Schedule {
  enum class Kind { linear, multiplicative };

  Kind kind = Kind::linear;
  double start = 1;
  double end = 0.05;
  std::int64_t duration = 10'000;  ///< Linear: units until `end`.
  double factor = 0.995;           ///< Multiplicative: applied once per unit.
  Unit unit = Unit::steps;
};

/// Adam, in PyTorch's form.
struct OptimizerSettings {
  double learning_rate = 5e-4;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double max_gradient_norm = 0;     ///< 0 leaves gradients unclipped.
  std::int64_t decay_steps = 0;     ///< If not 0, the rate falls linearly over this many steps...
  double final_learning_rate = 0;   ///< ...to this.
  std::int64_t frozen_updates = 0;  ///< The rate is 0 for this many of its first updates...
  std::int64_t warmup_updates = 0;  ///< ...and then rises linearly over this many.
};

/// Every `every` units, target = tau * online + (1 - tau) * target. A tau of 1 is a hard update.
struct TargetSettings {
  double tau = 1;
  std::int64_t every = 1'000;
  Unit unit = Unit::steps;
  double min = -std::numeric_limits<double>::infinity();  ///< TD targets are clipped to [min, max].
  double max = std::numeric_limits<double>::infinity();
};

enum class Sampler { uniform, proportional, semi_stochastic };
enum class FirstPriority { largest, td_error };
enum class Hindsight { none, final, future, episode };

struct ReplaySettings {
  std::int64_t capacity = 100'000;  ///< Slots, over all environments.
  int n_step = 1;
  bool clip_rewards = false;  ///< To [-1, 1].
  Sampler sampler = Sampler::uniform;
  double alpha = 0.6;
  Schedule beta = {.start = 0.4, .end = 1, .duration = 100'000, .factor = 1.001};
  double top_share = 0.6;
  FirstPriority first_priority = FirstPriority::largest;
  Hindsight hindsight = Hindsight::none;
  double hindsight_share = 0.8;
  int random_shift = 0;  ///< A sampled image is moved by up to this many pixels each way.
};

/// How an agent learns from what `add_demonstrations` gives it.
struct DemonstrationSettings {
  double share = 0.5;  ///< Of each batch. Until the replay holds a batch, they fill all of it.
  double cloning = 0;  ///< The weight of a loss for acting otherwise than they do.
};

}  // namespace qflint
