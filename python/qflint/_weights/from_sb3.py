"""Imports a policy from Stable-Baselines3 or its contrib package."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from qflint import _layouts
from qflint._errors import InputError
from qflint._layouts import Array, Choice
from qflint._policy import Policy
from qflint._spaces import Spaces
from qflint._weights import sb3_file
from qflint._weights.convert.action import Ending, ending_of
from qflint._weights.convert.affine import Affine
from qflint._weights.convert.assembly import Assembly
from qflint._weights.convert.comparison import compare
from qflint._weights.convert.hints import Hints
from qflint._weights.convert.observation import Observation, Part
from qflint._weights.sb3_networks import FAMILIES, Family, Network
from qflint._weights.statistics import Statistics, statistics_of

EXTRACTORS = ("FlattenExtractor", "NatureCNN", "CombinedExtractor")


class _Import:
    """The import of one model. `model` is None if the source is a file."""

    def __init__(
        self, data: dict[str, Any], model: Any, spaces: Spaces, frames: Mapping[str, Any] | None
    ) -> None:
        self.data, self.model, self.spaces = data, model, spaces
        self.observation = Observation(spaces, frames)
        self.is_dict = sb3_file.class_name(data["observation_space"][":type:"]) == "Dict"
        leaves = (
            _layouts.named_leaves(spaces.observation_layout) if spaces.observation_layout else []
        )
        self.leaves = {name if self.is_dict else "": leaf for name, _, leaf in leaves}
        parts = self.observation.parts() if self.is_dict else {"": self.observation.whole()}
        self.given = {name: self._as_seen(name, part) for name, part in parts.items()}

    def _is_image(self, name: str, x: Affine) -> bool:
        whole = self.spaces.observation.type == "uint8"
        return len(x.shape) == 3 and getattr(self.leaves.get(name), "pixels", whole)

    def _as_seen(self, name: str, part: Part) -> Affine:
        """VecFrameStack joins frames along their last axis, and an image has channels first."""
        own, first = part.form("own"), part.form("channels_first")
        saved = tuple(self.data["observation_space"].get("_shape") or ())
        frames = own if self.observation.stack > 1 else own[None]
        if saved == first.shape or (self.is_dict and self._is_image(name, frames[0])):
            return first
        if saved == own.shape or len(frames.shape) < 2:
            return own
        return frames.moved(lambda places: np.concatenate(places, -1))

    def _features(self, network: Network, family: Family, seen: dict[str, Affine]) -> Affine:
        scale = 1 / 255 if network.options.get("normalize_images", True) else 1
        seen = {name: x * scale if self._is_image(name, x) else x for name, x in seen.items()}
        present = [s for s in family.extractors if any(n.startswith(s) for n in network.left)]
        scope = (present or family.extractors)[0]
        kind = network.options.get("features_extractor_class", f"stable_baselines3.{EXTRACTORS[0]}")
        if "stable_baselines3." not in kind or sb3_file.class_name(kind) not in EXTRACTORS:
            features = self._traced(scope, seen, sb3_file.class_name(kind))
            network.drop(f"{scope}.")
        else:
            encoded = [
                network.encode(x[None], f"{scope}.extractors.{name}" if name else scope)
                for name, x in seen.items()
            ]
            features = Affine.join(encoded)[None]
        for other in family.extractors:
            if other != scope:
                network.drop(f"{other}.")
        return features

    def _traced(self, scope: str, seen: dict[str, Affine], kind: str) -> Affine:
        if self.model is None:
            raise InputError(
                f"its features come from {kind}, whose code is not in the file. If you trust the "
                "file, load it with Stable-Baselines3 and import that model"
            )
        from qflint._weights.from_module import prepared, trace

        extractor = prepared(self.model.policy.get_submodule(scope))

        def forward(batches: dict[str, Any]) -> Any:
            return extractor(batches.get("", batches))

        (features,), _ = trace(extractor, forward, self.observation.graph, seen)
        if not isinstance(features, Affine):
            raise InputError(getattr(features, "cause", f"{kind} gives no features"))
        return features[:1]

    def convert(
        self, arrays: dict[str, Array], family: Family, statistics: dict[str, Statistics]
    ) -> tuple[Assembly, Ending]:
        graph, action = self.observation.graph, self.spaces.action
        if any(
            self._is_image(name, self.given[name]) for name in self.given.keys() & statistics.keys()
        ):
            raise InputError("its VecNormalize applies to images, which is not supported")
        running = family.stochastic or not action.count
        seen = self.observation.normalise(self.given, statistics, running=running)
        network = Network(graph, arrays, self.data, family)
        outputs = family.outputs(network, self._features(network, family, seen), action)
        if network.left:
            raise InputError(f"its tensors {list(network.left)[:20]} are of no layer that is known")
        hints = Hints(dueling=False, factored=len(outputs) > 1)
        ending = ending_of(graph, outputs, [y.size for y in outputs], action, hints)
        stochastic = family.stochastic and (bool(action.count) or network.log_std is not None)
        assembly = Assembly.of(
            self.observation, ending.node, stochastic=stochastic, log_std=network.log_std
        )
        return assembly, ending

    def _actions(self, batches: dict[str, Array]) -> Array:
        """For a recurrent model, the rows are the steps of an episode."""
        if not self.observation.graph.has_memory:
            return np.asarray(self.model.predict(batches.get("", batches), deterministic=True)[0])
        actions, state = [], None
        for i in range(len(next(iter(batches.values())))):
            step = {name: batch[i : i + 1] for name, batch in batches.items()}
            action, state = self.model.predict(step.get("", step), state, deterministic=True)
            actions.append(action)
        return np.concatenate(actions)

    def predict(self, statistics: dict[str, Statistics], batches: dict[str, Array]) -> list[Array]:
        """The model's own actions, as the engine numbers them."""
        for name, batch in batches.items():
            leaf = self.leaves.get(name)
            if name in statistics:
                batches[name] = statistics[name].apply(batch.astype(np.float32))
            elif isinstance(leaf, Choice) and not leaf.binary:
                batches[name] = leaf.unflatten(batch)
            elif self._is_image(name, self.given[name]):
                batches[name] = batch.round()
        space = self.model.observation_space
        spaces = space.spaces if self.is_dict else {"": space}
        batches = {name: x.reshape(len(x), *spaces[name].shape) for name, x in batches.items()}
        actions = self._actions(batches)
        rows = actions.reshape(len(actions), -1)
        if not (count := self.spaces.action.count):
            return [rows]
        sizes = self.spaces.action.factors or [count]
        return [np.asarray(np.ravel_multi_index(tuple(rows.T.astype(int)), sizes))]


def _warn_of_statistics(source: Any, data: dict[str, Any]) -> list[tuple[str, str]]:
    """An on-policy model keeps its last raw observation only inside VecNormalize."""
    folder = Path(source).parent
    beside = sorted([*folder.glob("*[vV]ec*[nN]orm*.pkl"), *folder.glob("*/vecnormalize.pkl")])
    if not beside and ("buffer_size" in data or data.get("_last_original_obs") is None):
        return []
    sign = f"{beside[0]} lies beside it" if beside else "it was trained inside VecNormalize"
    cure = "Give the file of VecNormalize's statistics as `normalise`, or False if it needs none"
    return [("import_statistics", f"the model may act wrongly, since {sign}. {cure}")]


def import_sb3(
    source: Any,
    observation_space: Any = None,
    action_space: Any = None,
    *,
    frames: Mapping[str, Any] | None = None,
    normalise: Any = None,
) -> Policy:
    """Imports a Stable-Baselines3 model as a policy that acts as `predict(deterministic=True)`.

    It takes PPO, A2C, DQN, SAC, TD3 and DDPG; and from contrib, QR-DQN, TQC, TRPO, MaskablePPO and
    RecurrentPPO.

    Args:
        source: A model, whose actions are then compared with the policy's, or the path of a saved
            one. Only a file's weights are unpickled, with `weights_only=True`.
        observation_space: The environment's. By default it is the model's, in which frames are
            stacked already and images have their channels first. It is needed for a saved Dict.
        action_space: By default, the model's.
        frames: Such as `{"stack": 4}`, for the policy to do what `VecFrameStack` did.
        normalise: The `VecNormalize` that it was trained in, or its file, or False for none. By
            default a model's own is used.
    """
    data, arrays = sb3_file.read(source)
    model = None if isinstance(source, str | os.PathLike) else source
    if model is not None and normalise is None:
        normalise = model.get_vec_normalize_env() or False
    statistics = statistics_of(normalise)
    try:
        module = data["policy_class"]["__module__"]
        if module not in FAMILIES:
            raise InputError(
                f"its policy is from {module}, which is not supported. If it is built from layers "
                "that qflint has, import a module that calls it with `import_torch`"
            )
        seen, done = (
            given
            if given is not None
            else getattr(model, name)
            if model
            else sb3_file.layout_of(data[name], name)
            for name, given in (
                ("observation_space", observation_space),
                ("action_space", action_space),
            )
        )
        spaces = Spaces.of(seen, done, channels="first" if observation_space is None else None)
        job = _Import(data, model, spaces, frames)
        assembly, ending = job.convert(arrays, FAMILIES[module], statistics)
    except (AttributeError, KeyError, TypeError) as error:
        raise InputError(f"the model's data cannot be read: {error!r}") from error
    if model is not None:
        as_given = replace(
            ending, expected=lambda rows: rows[0][:, 0] if spaces.action.count else rows[0]
        )
        compare(
            assembly, as_given, job.given, lambda batches: job.predict(statistics, batches), seen
        )
    elif normalise is None:
        job.observation.graph.warnings += _warn_of_statistics(source, data)
    return assembly.policy()
