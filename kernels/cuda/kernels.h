// Every operation as hand-written kernels. To add one, declare it here and give it a .cu file.
#pragma once

#include "kernels/cuda/queue.h"
#include "kernels/operation.h"

namespace qflint::kernels::cuda {

void run(Queue& queue, const ScaleBytes& op);
void run(Queue& queue, const ConvolutionForward& op);
void run(Queue& queue, const ConvolutionBackward& op);
void run(Queue& queue, const DenseForward& op);
void run(Queue& queue, const DenseBackward& op);
void run(Queue& queue, const DuelingForward& op);
void run(Queue& queue, const DuelingBackward& op);
void run(Queue& queue, const FactoredForward& op);
void run(Queue& queue, const FactoredBackward& op);
void run(Queue& queue, const ActivationForward& op);
void run(Queue& queue, const ActivationBackward& op);
void run(Queue& queue, const LayerNormForward& op);
void run(Queue& queue, const LayerNormBackward& op);
void run(Queue& queue, const MaxPoolForward& op);
void run(Queue& queue, const MaxPoolBackward& op);
void run(Queue& queue, const RescaleForward& op);
void run(Queue& queue, const RescaleBackward& op);
void run(Queue& queue, const Add& op);
void run(Queue& queue, const Rearrange& op);
void run(Queue& queue, const ExpectedValues& op);
void run(Queue& queue, const ExpectedValuesBackward& op);
void run(Queue& queue, const DrawNoise& op);
void run(Queue& queue, const ApplyNoise& op);

void run(Queue& queue, const EmbeddingForward& op);
void run(Queue& queue, const EmbeddingBackward& op);
void run(Queue& queue, const RecurrentForward& op);
void run(Queue& queue, const RecurrentBackward& op);
void run(Queue& queue, const MeanPoolForward& op);
void run(Queue& queue, const MeanPoolBackward& op);
void run(Queue& queue, const SelectSequences& op);
void run(Queue& queue, const SelectWindows& op);
void run(Queue& queue, const WindowErrors& op);
void run(Queue& queue, const WeighRows& op);

void run(Queue& queue, const Tick& op);
void run(Queue& queue, const TdLoss& op);
void run(Queue& queue, const ClipGradient& op);
void run(Queue& queue, const Adam& op);
void run(Queue& queue, const UpdateTarget& op);
void run(Queue& queue, const FollowSchedule& op);
void run(Queue& queue, const TargetClock& op);
void run(Queue& queue, const DistributionTargets& op);
void run(Queue& queue, const CategoricalLoss& op);
void run(Queue& queue, const QuantileLoss& op);
void run(Queue& queue, const Munchausen& op);
void run(Queue& queue, const DiscreteCloningLoss& op);

void run(Queue& queue, const CriticInputs& op);
void run(Queue& queue, const CriticLoss& op);
void run(Queue& queue, const SmoothActions& op);
void run(Queue& queue, const SaturationPenalty& op);
void run(Queue& queue, const SquashedSample& op);
void run(Queue& queue, const SquashedBackward& op);
void run(Queue& queue, const TruncatedTargets& op);
void run(Queue& queue, const ContinuousCloningLoss& op);

void run(Queue& queue, const GumbelSample& op);
void run(Queue& queue, const GumbelBackward& op);
void run(Queue& queue, const GumbelChoice& op);
void run(Queue& queue, const OneHot& op);
void run(Queue& queue, const VdnLoss& op);

void run(Queue& queue, const EpsilonGreedy& op);
void run(Queue& queue, const NoisyActions& op);
void run(Queue& queue, const Normalise& op);
void run(Queue& queue, const UpdateMoments& op);
void run(Queue& queue, const StepEnvironments& op);
void run(Queue& queue, const TallyEpisodes& op);
void run(Queue& queue, const AllReduce& op);
void run(Queue& queue, const AllGather& op);
void run(Queue& queue, const MergeMoments& op);

void run(Queue& queue, const ExtendRollout& op);
void run(Queue& queue, const SelectMinibatch& op);
void run(Queue& queue, const LambdaReturns& op);
void run(Queue& queue, const BestValues& op);
void run(Queue& queue, const SamplePolicy& op);
void run(Queue& queue, const LogProbabilities& op);
void run(Queue& queue, const PpoLoss& op);

void run(Queue& queue, const StoreSteps& op);
void run(Queue& queue, const CountSlots& op);
void run(Queue& queue, const TakeChanges& op);
void run(Queue& queue, const SampleUniform& op);
void run(Queue& queue, const SampleProportional& op);
void run(Queue& queue, const SampleTop& op);
void run(Queue& queue, const ResetPriorities& op);
void run(Queue& queue, const UpdatePriorities& op);
void run(Queue& queue, const GatherGoals& op);
void run(Queue& queue, const Gather& op);
void run(Queue& queue, const Unpack& op);

// For fusion.cpp: both operations in one block.
void run(Queue& queue, const Tick& tick, const SampleUniform& op);
void run(Queue& queue, const Tick& tick, const SampleProportional& op);

}  // namespace qflint::kernels::cuda
