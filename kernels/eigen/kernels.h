// The plain Eigen version of every operation: the portable fallback, and the one to read first.
#pragma once

#include "kernels/operation.h"

namespace qflint::kernels::eigen {

void run(const ScaleBytes& op);
void run(const ConvolutionForward& op);
void run(const ConvolutionBackward& op);
void run(const DenseForward& op);
void run(const DenseBackward& op);
void run(const DuelingForward& op);
void run(const DuelingBackward& op);
void run(const FactoredForward& op);
void run(const FactoredBackward& op);
void run(const ActivationForward& op);
void run(const ActivationBackward& op);
void run(const LayerNormForward& op);
void run(const LayerNormBackward& op);
void run(const MaxPoolForward& op);
void run(const MaxPoolBackward& op);
void run(const RescaleForward& op);
void run(const RescaleBackward& op);
void run(const Add& op);
void run(const Rearrange& op);
void run(const ExpectedValues& op);
void run(const ExpectedValuesBackward& op);
void run(const DrawNoise& op);
void run(const ApplyNoise& op);

void run(const EmbeddingForward& op);
void run(const EmbeddingBackward& op);
void run(const RecurrentForward& op);
void run(const RecurrentBackward& op);
void run(const MeanPoolForward& op);
void run(const MeanPoolBackward& op);
void run(const SelectSequences& op);
void run(const SelectWindows& op);
void run(const WindowErrors& op);
void run(const WeighRows& op);

void run(const Tick& op);
void run(const TdLoss& op);
void run(const ClipGradient& op);
void run(const Adam& op);
void run(const UpdateTarget& op);
void run(const FollowSchedule& op);
void run(const TargetClock& op);
void run(const DistributionTargets& op);
void run(const CategoricalLoss& op);
void run(const QuantileLoss& op);
void run(const Munchausen& op);
void run(const DiscreteCloningLoss& op);

void run(const CriticInputs& op);
void run(const CriticLoss& op);
void run(const SmoothActions& op);
void run(const SaturationPenalty& op);
void run(const SquashedSample& op);
void run(const SquashedBackward& op);
void run(const TruncatedTargets& op);
void run(const ContinuousCloningLoss& op);

void run(const GumbelSample& op);
void run(const GumbelBackward& op);
void run(const GumbelChoice& op);
void run(const OneHot& op);
void run(const VdnLoss& op);

void run(const EpsilonGreedy& op);
void run(const NoisyActions& op);
void run(const Normalise& op);
void run(const UpdateMoments& op);
void run(const StepEnvironments& op);
void run(const TallyEpisodes& op);
void run(const AllReduce& op);
void run(const AllGather& op);
void run(const MergeMoments& op);

void run(const ExtendRollout& op);
void run(const SelectMinibatch& op);
void run(const LambdaReturns& op);
void run(const BestValues& op);
void run(const SamplePolicy& op);
void run(const LogProbabilities& op);
void run(const PpoLoss& op);

void run(const StoreSteps& op);
void run(const CountSlots& op);
void run(const TakeChanges& op);
void run(const SampleUniform& op);
void run(const SampleProportional& op);
void run(const SampleTop& op);
void run(const ResetPriorities& op);
void run(const UpdatePriorities& op);
void run(const GatherGoals& op);
void run(const Gather& op);
void run(const Unpack& op);

/// Single steps of Gather and UpdatePriorities, which the SIMD kernels call in their own order.
void gather_row(const Gather& op, int row);
void write_leaf(const UpdatePriorities& op, int entry);

}  // namespace qflint::kernels::eigen
