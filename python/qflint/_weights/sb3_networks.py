"""The parts of Stable-Baselines3's and sb3-contrib's networks that a greedy action needs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from qflint._engine_spaces import ActionSpace
from qflint._errors import InputError
from qflint._layouts import Array
from qflint._weights.convert import layers, memory
from qflint._weights.convert.affine import Affine
from qflint._weights.convert.graph import Graph
from qflint._weights.sb3_file import class_name
from qflint._weights.state_dict import under

ACTIVATIONS = {"ReLU": "relu", "Tanh": "tanh", "Identity": "identity", "ELU": "elu"}
ACTIVATIONS |= {"LeakyReLU": "leaky_relu", "GELU": "gelu", "SiLU": "silu"}
NATURE_STRIDES = (4, 2, 1)
# The tensors of these scopes take no part in a greedy action.
IDLE = (
    *("critic", "actor_target.", "q_net_target.", "quantile_net_target.", "actor.log_std"),
    *("value_net.", "mlp_extractor.value_net.", "vf_features_extractor.", "lstm_critic."),
)


class Network:
    """Builds layers from a policy's tensors, and removes each as it is used."""

    def __init__(
        self, graph: Graph, arrays: dict[str, Array], data: dict[str, Any], family: "Family"
    ) -> None:
        self.graph, self.data, self.options = graph, data, data.get("policy_kwargs", {})
        self.left = {name: array for name, array in arrays.items() if not name.startswith(IDLE)}
        function = self.options.get("activation_fn", f"torch.nn.{family.activation}")
        if "torch.nn." not in function or class_name(function) not in ACTIVATIONS:
            raise InputError(f"the activation {class_name(function)} is not supported")
        self.activation = ACTIVATIONS[class_name(function)]
        self.log_std: Array | None = None

    def drop(self, scope: str) -> None:
        self.left = {name: array for name, array in self.left.items() if not name.startswith(scope)}

    def dense(self, x: Affine, name: str) -> Affine:
        weight = self.left.pop(f"{name}.weight")
        if weight.shape[1:] != x.shape[1:]:
            raise InputError(
                f"its layer {name} takes {weight.shape[1:]} values, but is given {x.shape[1:]}. "
                "Check the observation space and `frames`"
            )
        return layers.dense(self.graph, x, weight, self.left.pop(f"{name}.bias", 0))

    def mlp(self, x: Affine, scope: str, *, ends_in_head: bool = False) -> Affine:
        """A Sequential of Linear layers, with an activation after each but a head."""
        count = 0
        while f"{scope}.{2 * count}.weight" in self.left:
            count += 1
        for i in range(count):
            x = self.dense(x, f"{scope}.{2 * i}")
            if i + ends_in_head < count:
                x = layers.activate(self.graph, x, self.activation)
        return x

    def encode(self, x: Affine, scope: str) -> Affine:
        """A NatureCNN if there is one. Anything else is flattened."""
        if f"{scope}.cnn.0.weight" not in self.left:
            return x.reshape(1, -1)
        for i, stride in enumerate(NATURE_STRIDES):
            weight, bias = (self.left.pop(f"{scope}.cnn.{2 * i}.{n}") for n in ("weight", "bias"))
            if weight.shape[1:2] != x.shape[1:2] or len(x.shape) != 4:
                raise InputError(
                    f"its CNN takes {weight.shape[1]} channels, but is given {x.shape[1:]}. If "
                    "frames are stacked, say so in `frames`"
                )
            x = layers.convolve(self.graph, x, weight, bias, [stride] * 2, [0] * 4)
            x = layers.activate(self.graph, x, "relu")
        return layers.activate(
            self.graph, self.dense(x.reshape(1, -1), f"{scope}.linear.0"), "relu"
        )


def _dqn(network: Network, x: Affine, _: ActionSpace) -> list[Affine]:
    return [network.mlp(x, "q_net.q_net", ends_in_head=True)]


def _qr_dqn(network: Network, x: Affine, action: ActionSpace) -> list[Affine]:
    """The mean of the quantiles is folded into the last layer."""
    quantiles = network.mlp(x, "quantile_net.quantile_net", ends_in_head=True)
    quantiles = quantiles.reshape(network.options.get("n_quantiles", 200), -1)
    return [quantiles.sum([0]) * (1 / quantiles.shape[0])]


def _td3(network: Network, x: Affine, _: ActionSpace) -> list[Affine]:
    return [layers.activate(network.graph, network.mlp(x, "actor.mu", ends_in_head=True), "tanh")]


def _sac(network: Network, x: Affine, _: ActionSpace) -> list[Affine]:
    """With gSDE, the mean is clamped before its tanh."""
    x = network.mlp(x, "actor.latent_pi")
    if "actor.mu.0.weight" in network.left:
        limit = network.options.get("clip_mean", 2.0)
        mean = layers.clamp(network.graph, network.dense(x, "actor.mu.0"), -limit, limit)
    else:
        mean = network.dense(x, "actor.mu")
    return [layers.activate(network.graph, mean, "tanh")]


def _ppo(network: Network, x: Affine, action: ActionSpace) -> list[Affine]:
    x = network.mlp(network.mlp(x, "mlp_extractor.shared_net"), "mlp_extractor.policy_net")
    y, log_std = network.dense(x, "action_net"), network.left.pop("log_std", None)
    if network.options.get("squash_output"):
        return [layers.activate(network.graph, y, "tanh")]
    if not network.data.get("use_sde"):  # gSDE's log_std is for weights, not for actions.
        network.log_std = log_std
    if class_name(network.data["action_space"][":type:"]) == "MultiBinary":
        flags = y.reshape(-1, 1) * np.array([0, 1])  # Each flag has the logits 0 and y.
        return [flags[i] for i in range(y.size)]
    ends = np.cumsum([0, *action.factors])
    return [y[:, a:b] for a, b in zip(ends, ends[1:], strict=False)] if ends[-1] == y.size else [y]


def _recurrent_ppo(network: Network, x: Affine, action: ActionSpace) -> list[Affine]:
    cells = memory.cells_in("lstm_actor", under(network.left, "lstm_actor"))
    network.drop("lstm_actor.")
    return _ppo(network, memory.remember(network.graph, x, cells), action)


@dataclass(frozen=True)
class Family:
    extractors: tuple[str, ...]  # The first that a file has is the actor's.
    outputs: Callable[[Network, Affine, ActionSpace], list[Affine]]
    activation: str = "ReLU"
    stochastic: bool = False


_PPO = Family(("pi_features_extractor", "features_extractor"), _ppo, "Tanh", stochastic=True)
_SAC = Family(("actor.features_extractor",), _sac)
FAMILIES = {
    "stable_baselines3.common.policies": _PPO,
    "sb3_contrib.common.maskable.policies": _PPO,
    "sb3_contrib.common.recurrent.policies": replace(_PPO, outputs=_recurrent_ppo),
    "stable_baselines3.dqn.policies": Family(("q_net.features_extractor",), _dqn),
    "sb3_contrib.qrdqn.policies": Family(("quantile_net.features_extractor",), _qr_dqn),
    "stable_baselines3.td3.policies": Family(("actor.features_extractor",), _td3),
    "stable_baselines3.sac.policies": _SAC,
    "sb3_contrib.tqc.policies": _SAC,
}
