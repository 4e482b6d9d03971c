import json
import subprocess

import numpy as np
import onnx
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete

import qflint

RANDOM = np.random.default_rng(0)
W, V = RANDOM.normal(size=(3, 2)).astype("f"), RANDOM.normal(size=(3, 2)).astype("f")
ROWS = RANDOM.normal(size=(9, 3)).astype("f")
THREE, PUSH = Box(-9, 9, (3,)), Box(-2, 2, (2,))


def model(body, inputs="float[N,3] x", outputs="float[N,2] y"):
    made = onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["" : 17]> net ({inputs}) => ({outputs}) {{ {body} }}'
    )
    made.graph.initializer.extend(map(onnx.numpy_helper.from_array, (W, V), "WV"))
    return made


def close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-5)


def test_constants_are_folded_and_other_outputs_are_pruned():
    body = """
        both = Add(W, V)
        rows = Shape<end = 1>(x)
        rest = Constant<value = int64[1] {-1}>()
        shape = Concat<axis = 0>(rows, rest)
        flat = Reshape(x, shape)
        y = MatMul(flat, both)
        other = Sin(x)
    """
    source = model(body, outputs="float[N,3] other, float[N,2] y")
    close(qflint.import_onnx(source, THREE, PUSH).act(ROWS), (ROWS @ (W + V)).clip(-2, 2))


def test_an_argmax_says_what_the_spaces_are():
    body = "z = MatMul(x, W) p = Softmax(z) y = ArgMax<axis = 1, keepdims = 0>(p)"
    policy = qflint.import_onnx(model(body, "float[4,3] x", "int64[4] y").SerializeToString())
    np.testing.assert_equal(policy.act(ROWS), (ROWS @ W).argmax(1))


def test_inputs_are_matched_to_parts_by_name_or_are_asked_for():
    body = "p = MatMul(a, W) q = MatMul(b, V) y = Add(p, q)"
    source, expected = model(body, "float[N,3] b, float[N,3] a"), ROWS @ W - ROWS @ V
    policy = qflint.import_onnx(source, Dict(a=THREE, b=THREE), Discrete(2))
    close(policy.values({"a": ROWS, "b": -ROWS}), expected)
    spaces = Dict(left=THREE, right=THREE), Discrete(2)
    with pytest.raises(qflint.InputError, match="give `inputs`"):
        qflint.import_onnx(source, *spaces)
    policy = qflint.import_onnx(source, *spaces, inputs={"a": "right", "b": "left"})
    close(policy.values({"right": ROWS, "left": -ROWS}), expected)


def test_what_a_tanh_means_is_not_guessed():
    source = model("z = MatMul(x, W) y = Tanh(z)")
    with pytest.raises(qflint.InputError, match="Give `action_scaling`"):
        qflint.import_onnx(source, THREE, PUSH)
    for scaling, radius in ("bounds", 2), ("none", 1):
        policy = qflint.import_onnx(source, THREE, PUSH, action_scaling=scaling)
        close(policy.act(ROWS), radius * np.tanh(ROWS @ W))


def test_two_outputs_that_could_be_the_action():
    source = model("y = MatMul(x, W) z = MatMul(x, V)", outputs="float[N,2] y, float[N,2] z")
    with pytest.warns(qflint.QflintWarning, match="`output` says which"):
        qflint.import_onnx(source, THREE, PUSH)
    close(qflint.import_onnx(source, THREE, PUSH, output="z").act(ROWS), (ROWS @ V).clip(-2, 2))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (
            '["wave"] z = Sin(x) y = MatMul(z, W)',
            "operator Sin of the node 'wave' is not supported",
        ),
        ("z = Unheard(x) y = MatMul(z, W)", "operator Unheard of the node 0"),
        ("z = RandomNormalLike(x) y = MatMul(z, W)", "draws at random"),
        ("z = Cast<to = 6>(x) f = Cast<to = 1>(z) y = MatMul(f, W)", "operator Cast"),
        ("y = MatMul(x, absent)", "reads what no input"),
        ("y = Relu(x)", r"outputs have \[3\] values, but an action has 2"),
    ],
)
def test_a_refusal_names_its_cause(body, message):
    with pytest.raises(qflint.InputError, match=message):
        qflint.import_onnx(model(body), THREE, PUSH)


def test_files_that_are_no_models(tmp_path):
    whole = model("y = MatMul(x, W)").SerializeToString()
    for contents in b"", b"words", whole[: len(whole) // 2]:
        (tmp_path / "bad.onnx").write_bytes(contents)
        with pytest.raises(qflint.InputError, match="cannot read .*bad.onnx"):
            qflint.import_onnx(tmp_path / "bad.onnx", THREE, PUSH)


@pytest.mark.parametrize(
    ("kind", "space", "actions", "settings"),
    [
        (
            qflint.Dqn,
            THREE,
            MultiDiscrete([2, 3]),
            {"network": {"dueling": True, "factored": True}},
        ),
        (
            qflint.Dqn,
            Box(0, 255, (9, 9, 2), np.uint8),
            Discrete(3),
            {"network": {"convolutions": [{"filters": 3, "kernel": 3}]}},
        ),
        (qflint.Sac, THREE, Box(1, 5, (2,)), {"normalise": True}),
        (qflint.Ppo, Dict(a=THREE, b=PUSH), PUSH, {"network": {"layer_norm": True}}),
    ],
)
def test_qflint_s_own_exports_come_back(kind, space, actions, settings, tmp_path):
    policy = kind(space, actions, **settings).policy()
    policy.export(tmp_path / "policy.onnx")
    again = qflint.import_onnx(tmp_path / "policy.onnx", space, actions)
    space.seed(0)
    for seen in (space.sample() for _ in range(9)):
        close(again.act(seen), policy.act(seen))


def test_the_command(command, program, tmp_path):
    onnx.save(model("y = MatMul(x, W)"), source := tmp_path / "actor.onnx")
    start = "import", source, "--out", (out := tmp_path / "policy")
    assert "--low and --high" in command(*start, code=2).stderr
    assert "an action has 1" in command(*start, "--env", "pendulum", code=2).stderr
    assert "unrecognized" in command(*start, "--what", code=2).stderr
    assert not out.exists()

    result = json.loads(command(*start, "--low", -1, -2, "--high", 1, 2, "--json").stdout)
    assert result == {"file": str(out), "bytes": out.stat().st_size}
    assert "already exists" in command(*start, "--actions", 2, code=2).stderr
    close(qflint.Policy.load(out).act(ROWS), (ROWS @ W).clip([-1, -2], [1, 2]))

    plain = subprocess.run([program, *start], capture_output=True, text=True, check=False)
    assert plain.returncode == 2
    assert "Python" in plain.stderr
