// Everything that a device can be asked to do. An operation is a plain struct of arguments, and its
// pointers are to device memory. Sizes are at least 1.
#pragma once

#include <variant>

#include "kernels/ops/activation.h"
#include "kernels/ops/adam.h"
#include "kernels/ops/add.h"
#include "kernels/ops/categorical_loss.h"
#include "kernels/ops/clip_gradient.h"
#include "kernels/ops/cloning.h"
#include "kernels/ops/collectives.h"
#include "kernels/ops/convolution.h"
#include "kernels/ops/critic_inputs.h"
#include "kernels/ops/critic_loss.h"
#include "kernels/ops/dense.h"
#include "kernels/ops/distribution_targets.h"
#include "kernels/ops/dueling.h"
#include "kernels/ops/embedding.h"
#include "kernels/ops/expected_values.h"
#include "kernels/ops/explore.h"
#include "kernels/ops/factored.h"
#include "kernels/ops/gather.h"
#include "kernels/ops/gumbel.h"
#include "kernels/ops/lambda_returns.h"
#include "kernels/ops/layer_norm.h"
#include "kernels/ops/max_pool.h"
#include "kernels/ops/mean_pool.h"
#include "kernels/ops/munchausen.h"
#include "kernels/ops/normalise.h"
#include "kernels/ops/policy_head.h"
#include "kernels/ops/ppo_loss.h"
#include "kernels/ops/quantile_loss.h"
#include "kernels/ops/rearrange.h"
#include "kernels/ops/recurrent.h"
#include "kernels/ops/rescale.h"
#include "kernels/ops/rollout.h"
#include "kernels/ops/sample_uniform.h"
#include "kernels/ops/saturation_penalty.h"
#include "kernels/ops/scale_bytes.h"
#include "kernels/ops/schedule.h"
#include "kernels/ops/sequences.h"
#include "kernels/ops/smooth_actions.h"
#include "kernels/ops/squashed_gaussian.h"
#include "kernels/ops/step_environments.h"
#include "kernels/ops/store_steps.h"
#include "kernels/ops/sum_tree.h"
#include "kernels/ops/tally_episodes.h"
#include "kernels/ops/td_loss.h"
#include "kernels/ops/tick.h"
#include "kernels/ops/truncated_targets.h"
#include "kernels/ops/unpack.h"
#include "kernels/ops/update_target.h"
#include "kernels/ops/vdn_loss.h"
#include "kernels/ops/weight_noise.h"

namespace qflint::kernels {

// clang-format off
using Operation = std::variant<
    // Networks
    ScaleBytes, ConvolutionForward, ConvolutionBackward, DenseForward, DenseBackward,
    DuelingForward, DuelingBackward, FactoredForward, FactoredBackward,
    ActivationForward, ActivationBackward, LayerNormForward, LayerNormBackward,
    MaxPoolForward, MaxPoolBackward, RescaleForward, RescaleBackward, Add, Rearrange,
    ExpectedValues, ExpectedValuesBackward, DrawNoise, ApplyNoise,
    // Text and recurrent networks
    EmbeddingForward, EmbeddingBackward, RecurrentForward, RecurrentBackward,
    MeanPoolForward, MeanPoolBackward, SelectSequences, SelectWindows, WindowErrors, WeighRows,
    // Learning
    Tick, TdLoss, ClipGradient, Adam, UpdateTarget,
    FollowSchedule, TargetClock,
    DistributionTargets, CategoricalLoss, QuantileLoss, Munchausen, DiscreteCloningLoss,
    // Actors and critics
    CriticInputs, CriticLoss, SmoothActions, SaturationPenalty, SquashedSample, SquashedBackward,
    TruncatedTargets, ContinuousCloningLoss,
    // Multi-agent
    GumbelSample, GumbelBackward, GumbelChoice, OneHot, VdnLoss,
    // Collecting experience
    EpsilonGreedy, NoisyActions, Normalise, UpdateMoments, StepEnvironments, TallyEpisodes,
    // On-policy learning
    ExtendRollout, SelectMinibatch, LambdaReturns, BestValues,
    SamplePolicy, LogProbabilities, PpoLoss,
    // Distributed training
    AllReduce, AllGather, MergeMoments,
    // Replay buffer
    StoreSteps, CountSlots, TakeChanges,
    SampleUniform, SampleProportional, SampleTop, ResetPriorities, UpdatePriorities,
    GatherGoals, Gather, Unpack>;
// clang-format on

/// Not inline: a visit of so many alternatives would add a second to every file's compile time.
const char* name(const Operation& operation);

}  // namespace qflint::kernels
