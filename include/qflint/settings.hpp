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
/// Whether a Q-network predicts each action's expected return, or its whole distribution.
enum class Distribution { none, categorical, quantile };
/// The cell of a recurrent layer.
enum class RecurrentCell { none, gru, lstm };

/// What a schedule or an interval counts. Steps are summed over all environments.
enum class Unit { steps, updates, episodes };

/// The precision that matmul operands in dense and convolutional layers are rounded to while
/// learning. Accumulators, weights and everything else stay in fp32.
enum class Precision { fp32, tf32, bf16 };

/// Where the arithmetic runs.
struct ComputeSettings {
  std::string device = "auto";            ///< auto, cpu, eigen, cuda or cuda:N.
  int threads = 1;                        ///< Threads of the cpu device; 0 is one per core.
  bool vendor = false;                    ///< On a GPU, use cuBLAS and cuDNN.
  Precision precision = Precision::fp32;  ///< A device that lacks it uses fp32, and says so.
};

/// One value in `kernel` or `stride` applies to both axes; two values are height and width.
struct Convolution {
  int filters = 32;
  std::vector<int> kernel = {3};
  std::vector<int> stride = {1};
  Padding padding = Padding::valid;
  /// Explicit zero padding: {all}, {rows, columns} or {top, bottom, left, right}.
  std::vector<int> pad = {};
};

/// One layer in a list of layers. A field that is left unchanged takes the default for its `kind`.
/// docs/networks.md gives the kinds, and the fields of each.
struct LayerSettings {
  std::string kind;
  int units = 0;
  int filters = 0;
  std::vector<int> kernel = {};  ///< These four are as in a Convolution.
  std::vector<int> stride = {};
  Padding padding = Padding::valid;
  std::vector<int> pad = {};
  std::vector<LayerSettings> layers = {};  ///< The layers inside a residual block.
};

/// A network has convolutions for each image input and an LSTM for each text input. Their features
/// are concatenated with the vector inputs, and go through hidden dense layers and a linear head.
struct NetworkSettings {
  std::vector<Convolution> convolutions = {};
  std::vector<int> hidden = {64, 64};
  Activation activation = Activation::relu;
  bool dueling = false;
  int embedding = 20;       ///< For text: the size of a token's embedding.
  int lstm = 100;           ///< For text: the LSTM's hidden size.
  bool factored = false;    ///< A head for each of the action space's factors.
  bool layer_norm = false;  ///< In each convolution and hidden layer, before its activation.
  std::vector<std::string> inputs = {};    ///< The observation parts that it sees; empty for all.
  std::vector<LayerSettings> layers = {};  ///< In place of `convolutions` and `hidden`.
  int dueling_hidden = 0;  ///< If not 0, each dueling stream has a hidden layer of this width.
  Distribution distribution = Distribution::none;  ///< This and the next four are only for Dqn.
  int atoms = 51;                                  ///< The number of atoms, or of quantiles.
  double value_min = -10;  ///< The first and last atoms of a categorical distribution.
  double value_max = 10;
  bool noisy = false;  ///< NoisyNet: dense layers have learnt noise while exploring and learning.
  /// For any agent: a recurrent layer before the hidden layers.
  RecurrentCell recurrent = RecurrentCell::none;
  int recurrent_size = 64;
};

/// Backpropagation through time, for an agent with a recurrent network.
struct SequenceSettings {
  int length = 16;  ///< The time steps that gradients flow back through.
  int burn_in = 8;  ///< Off-policy only: earlier steps that just warm up the hidden state.
};

/// How an agent other than Maddpg learns a multi-agent task. See docs/teams.md.
struct TeamSettings {
  enum class Networks {
    joint,      ///< One network chooses a joint action for all agents.
    per_agent,  ///< In the other three, each agent acts on its own observation.
    per_group,
    shared
  };

  Networks networks = Networks::joint;
  bool vdn = false;  ///< For Dqn: agents that share a network learn the sum of their Q-values.
};

/// The preprocessing of an observation before a network sees it.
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
  double max_gradient_norm = 0;  ///< 0 leaves gradients unclipped.
  /// If not 0, the steps over which the learning rate decays linearly to `final_learning_rate`.
  std::int64_t decay_steps = 0;
  double final_learning_rate = 0;
  std::int64_t frozen_updates = 0;  ///< The learning rate is 0 for this many initial updates.
  std::int64_t warmup_updates = 0;  ///< It then rises linearly over this many updates.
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
  int random_shift = 0;  ///< A sampled image is shifted by up to this many pixels each way.
};

/// How an agent learns from what `add_demonstrations` gives it.
struct DemonstrationSettings {
  /// Their share of each batch, or all of it until the replay buffer holds a batch.
  double share = 0.5;
  double cloning = 0;  ///< The weight of the behaviour-cloning loss.
};

}  // namespace qflint
