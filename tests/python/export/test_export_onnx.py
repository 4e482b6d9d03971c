"""Exported models pass ONNX's checker, and ONNX Runtime gives what the library gives."""

import json

import numpy as np
import onnx
import onnxruntime
from numpy.testing import assert_allclose


def open_model(case, folder, *flags):
    path = case.export(folder / f"{case.name}.onnx", *flags)
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])


def rows(array):
    """The steps of all the episodes, as one batch."""
    return array.reshape(-1, *array.shape[2:])


def stacked(case, observations):
    """At each step the latest observations, oldest first, with zeros before the episode's start."""
    stack, (episodes, steps, *shape) = case.settings["frames"]["stack"], observations.shape
    if stack == 1 or observations.dtype == np.int64:
        return observations
    zeros = np.zeros((episodes, stack - 1, *shape), observations.dtype)
    padded = np.concatenate([zeros, observations], axis=1)
    return np.stack([padded[:, step : step + stack] for step in range(steps)], axis=1)


def states_before(session, case, inputs):
    """Each step's, from feeding `next_state` back through every episode at once."""
    episodes, steps = case.actions.shape[:2]
    size = next(given.shape[1] for given in session.get_inputs() if given.name == "state")
    states = [np.zeros((episodes, size), np.float32)]
    for step in range(steps - 1):
        now = {key: array[step::steps] for key, array in inputs.items()}
        states += session.run(["next_state"], now | {"state": states[-1]})
    return rows(np.stack(states, axis=1))


def test_every_kind_matches_in_a_batch_and_singly(cases, tmp_path, subtests):
    for name, case in cases.items():
        with subtests.test(name):
            session = open_model(case, tmp_path)
            named = {f"observation.{key}": part for key, part in case.parts.items()}
            named = named or {"observation": case.observations}
            inputs = {key: rows(stacked(case, array)) for key, array in named.items()}
            if case.masks is not None:
                inputs["mask"] = rows(case.masks)
            expected = {"action": rows(case.actions)}
            if case.values is not None:
                expected["values"] = rows(case.values)
            outputs = [output.name for output in session.get_outputs()]
            if outputs[-1] == "next_state":
                inputs["state"] = states_before(session, case, inputs)
                outputs.pop()
            assert outputs == list(expected)
            for batch in slice(None), slice(0, 1), slice(5, 6):
                got = session.run(outputs, {key: array[batch] for key, array in inputs.items()})
                for output, array in zip(got, expected.values(), strict=True):
                    assert output.shape == array[batch].shape
                    assert_allclose(output, array[batch], rtol=0, atol=1e-5, equal_nan=False)


def test_lstm_gates(cases, tmp_path, check_lstm_gates):
    session = open_model(cases["lstm_gates"], tmp_path)
    check_lstm_gates(lambda ids: session.run(["values"], {"observation": [ids]})[0].item())


def test_one_actor_takes_only_its_own_observation(cases, tmp_path):
    case = cases["team_normalised"]
    for agent, (seen, given) in enumerate([(slice(3), slice(1)), (slice(3, 14), slice(1, 4))]):
        session = open_model(case, tmp_path, "--agent", str(agent))
        (action,) = session.run(None, {"observation": rows(case.observations)[:, seen]})
        assert_allclose(action, rows(case.actions)[:, given], rtol=0, atol=1e-5)


def test_saturated_actions_stay_within_their_bounds(cases, tmp_path):
    case = cases["continuous"]
    session = open_model(case, tmp_path)
    (action,) = session.run(None, {"observation": rows(case.observations) * 1e6})
    low, high = (np.float32(case.settings["action"][end]) for end in ("low", "high"))
    assert ((low <= action) & (action <= high)).all()
    assert np.minimum(action - low, high - action).max() < 1e-5


def test_a_mask_with_no_legal_action_gives_minus_one(cases, tmp_path):
    case = cases["dueling_masked"]
    mask = np.zeros((2, 6), bool)
    mask[1, 4] = True
    inputs = {"observation": case.observations[0, :2], "mask": mask}
    assert open_model(case, tmp_path).run(["action"], inputs)[0].tolist() == [-1, 4]


def test_the_graph_is_the_ordinary_one_and_carries_the_metadata(cases, tmp_path):
    case = cases["channels_first"]
    model = onnx.load(case.export(tmp_path / "policy.onnx"))
    assert " ".join(node.op_type for node in model.graph.node) == (
        "Cast Mul Conv Relu Conv Relu Flatten Gemm Relu Gemm ArgMax"
    )
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    assert json.loads(metadata.pop("policy")) == case.settings
    assert len(metadata) == 1
    assert metadata.items() <= case.metadata.items()
