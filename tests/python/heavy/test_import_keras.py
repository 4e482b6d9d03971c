import h5py
import keras
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete, MultiDiscrete, Text
from keras import layers, ops
from keras.src.legacy.saving import legacy_h5_format

import qflint

RANDOM = np.random.default_rng(0)
EIGHT, FOUR = Box(-1, 1, (8,)), Discrete(4)
ROWS = RANDOM.normal(size=(6, 8)).astype(np.float32)
NATURE = ((32, 8, 4), (64, 4, 2), (64, 3, 1))


@pytest.fixture(autouse=True)
def seeded():
    keras.utils.set_random_seed(0)


def close(ours, theirs):
    np.testing.assert_allclose(ours, ops.convert_to_numpy(theirs), rtol=0, atol=1e-5)


def sources(model, folder, **hints):
    """Three that record the configuration, and two of weights alone."""
    model.set_weights([w + RANDOM.normal(0, 0.01, w.shape) for w in model.get_weights()])
    model.save(folder / "whole.h5")
    model.save(folder / "whole.keras")
    model.save_weights(folder / "new.weights.h5")
    with h5py.File(folder / "old.h5", "w") as file:
        legacy_h5_format.save_weights_to_hdf5_group(file, model)
    whole = [(source, {}) for source in (model, folder / "whole.h5", folder / "whole.keras")]
    return whole + [(folder / name, hints) for name in ("new.weights.h5", "old.h5")]


def test_dense_networks(tmp_path):
    hidden = [layers.Dense(8, "tanh") for _ in range(10)]
    tail = [layers.Dense(8, use_bias=False), layers.Activation("tanh"), layers.Dropout(0.5)]
    model = keras.Sequential([keras.Input((8,)), *hidden, *tail, layers.Dense(4)])
    for source, hints in sources(model, tmp_path, activation="tanh"):
        close(qflint.import_keras(source, EIGHT, FOUR, **hints).values(ROWS), model(ROWS))


def test_the_pixel_recipe_with_frames_stacked_as_channels(tmp_path):
    front = [layers.Conv2D(*shape, activation="relu") for shape in NATURE]
    back = [layers.Flatten(), layers.Dense(512, "relu"), layers.Dense(4)]
    model = keras.Sequential([keras.Input((84, 84, 4)), layers.Rescaling(1 / 256), *front, *back])
    frames = RANDOM.integers(256, size=(4, 84, 84), dtype=np.uint8)
    for source, hints in sources(model, tmp_path, strides=[4, 2, 1], byte_scale=1 / 256):
        space = Box(0, 255, (84, 84), np.uint8)
        policy = qflint.import_keras(source, space, FOUR, frames={"stack": 4}, **hints)
        ours = [policy.values(frame) for frame in frames][-1]
        close(ours, model(frames.transpose(1, 2, 0)[None].astype(np.float32))[0])


@pytest.mark.parametrize("size", [(88, 80), (21, 18)])
@pytest.mark.filterwarnings("ignore:.*whose code is not run")
def test_the_dueling_recipe(size, tmp_path):
    x = images = keras.Input((*size, 1))
    for shape in NATURE:
        x = layers.Conv2D(*shape, padding="same", activation="relu")(x)
    x = layers.Flatten()(x)
    heads = [layers.Dense(4)(x), layers.Dense(1)(x)]
    join = layers.Lambda(lambda h: h[1] + h[0] - h[0].mean(1, keepdim=True), output_shape=(4,))
    model = keras.Model(images, join(heads))
    frames = RANDOM.integers(256, size=(2, *size, 1), dtype=np.uint8)
    for source, hints in sources(model, tmp_path, strides=[4, 2, 1], padding="same"):
        policy = qflint.import_keras(source, Box(0, 255, (*size, 1), np.uint8), FOUR, **hints)
        close(policy.values(frames), model(frames / 255))


def test_an_actor(tmp_path):
    model = keras.Sequential([keras.Input((8,)), layers.Dense(9, "relu"), layers.Dense(2, "tanh")])
    for source, hints in sources(model, tmp_path):
        policy = qflint.import_keras(source, EIGHT, Box(-3, 3, (2,)), **hints)
        close(policy.act(ROWS), 3 * model(ROWS))


def with_statistics(model):
    """No weight is left at a value, such as 0 or 1, that would hide its being ignored."""
    model.set_weights(
        [w + RANDOM.uniform(0, 0.2, w.shape) * (w.ndim == 1) for w in model.get_weights()]
    )
    return model


def exported(model, folder, batch=None):
    """With PyTorch behind it, Keras can export LayerNormalization only for a fixed batch."""
    model(np.zeros((1, *model.input_shape[1:]), np.float32))
    signature = [keras.InputSpec(shape=(batch, *model.input_shape[1:]), dtype="float32")]
    model.export(folder / "model.onnx", format="onnx", verbose=False, input_signature=signature)
    return folder / "model.onnx"


def test_each_layer_keeps_its_own_activation_and_normalisation(tmp_path):
    parts = [layers.Normalization(mean=np.arange(8), variance=np.arange(1, 9))]
    parts += [layers.Dense(9), layers.BatchNormalization(), layers.Activation("elu")]
    parts += [layers.Dense(9, "gelu"), layers.LayerNormalization(), layers.Dense(7, "silu")]
    parts += [layers.Dense(7), layers.LeakyReLU(), layers.Dense(6), layers.ReLU(0.5)]
    model = with_statistics(keras.Sequential([keras.Input((8,)), *parts, layers.Dense(4)]))
    for source, _ in sources(model, tmp_path)[:3]:
        close(qflint.import_keras(source, EIGHT, FOUR).values(ROWS), model(ROWS))
    close(qflint.import_onnx(exported(model, tmp_path, 1), EIGHT, FOUR).values(ROWS), model(ROWS))


def test_images_with_pools_and_normalisation(tmp_path):
    parts = [layers.Rescaling(1 / 127.5, -1), layers.Conv2D(5, 3, 2, "same")]
    parts += [layers.BatchNormalization(), layers.ReLU(), layers.MaxPooling2D()]
    parts += [layers.Conv2D(4, 2, activation="elu"), layers.LayerNormalization(), layers.Flatten()]
    model = with_statistics(keras.Sequential([keras.Input((14, 12, 3)), *parts, layers.Dense(4)]))
    space = Box(0, 255, (14, 12, 3), np.uint8)
    frames = RANDOM.integers(256, size=(3, *space.shape), dtype=np.uint8)
    expected = model(frames.astype(np.float32))
    close(qflint.import_keras(model, space, FOUR).values(frames), expected)
    close(qflint.import_onnx(exported(model, tmp_path, 2), space, FOUR).values(frames), expected)


def test_an_actor_that_ends_in_a_dense_layer_gets_no_tanh(tmp_path):
    model = keras.Sequential([keras.Input((8,)), layers.Dense(9, "relu"), layers.Dense(2)])
    for source, hints in sources(model, tmp_path, action_scaling="none"):
        policy = qflint.import_keras(source, EIGHT, Box(-9, 9, (2,)), **hints)
        close(policy.act(ROWS), model(ROWS))


def test_a_model_is_run_to_see_how_it_joins_its_heads(tmp_path):
    rows = keras.Input((8,))
    join = layers.Lambda(lambda h: h[0] + h[1] - h[1].amax(1, keepdim=True), output_shape=(4,))
    model = keras.Model(rows, join([layers.Dense(1)(rows), layers.Dense(4)(rows)]))
    with pytest.raises(qflint.InputError, match="computes something"):
        qflint.import_keras(model, EIGHT, FOUR)
    model.save(tmp_path / "model.keras")
    with pytest.warns(qflint.QflintWarning, match="whose code is not run"):
        qflint.import_keras(tmp_path / "model.keras", EIGHT, FOUR)


def test_a_skip_comes_through_onnx(tmp_path):
    rows = keras.Input((8,))
    x = layers.Dense(8, "relu")(rows)
    model = keras.Model(rows, layers.Dense(4)(layers.Add()([x, layers.Dense(8, "tanh")(x)])))
    with pytest.raises(qflint.InputError, match="is a Add.*ONNX"):
        qflint.import_keras(model, EIGHT, FOUR)
    close(qflint.import_onnx(exported(model, tmp_path), EIGHT, FOUR).values(ROWS), model(ROWS))


def test_the_text_recipe(tmp_path):
    tokens = keras.Input((3,), dtype="int32")
    x = layers.LSTM(100, return_sequences=True)(layers.Embedding(5, 20)(tokens))
    x = layers.Dense(100, "relu")(layers.GlobalAveragePooling1D()(x))
    model = keras.Model(tokens, [layers.Dense(5)(x), layers.Dense(8)(x)])
    for source, hints in sources(model, tmp_path):
        spaces = Text(12), MultiDiscrete([5, 8])
        policy = qflint.import_keras(source, *spaces, vocabulary="go up eat", **hints)
        verb, thing = model(np.array([[4, 1, 2]]))
        close(policy.values("Eat, then go"), ((verb[0, :, None] + thing[0]) / 2).flatten())


def test_flatten_order_after_explicit_zeros():
    parts = [layers.ZeroPadding2D(((0, 0), (1, 0))), layers.Conv2D(2, 1), layers.Flatten()]
    model = keras.Sequential([keras.Input((1, 2, 2)), *parts, layers.Dense(1)])
    weights = np.array([[7], [7], [1], [10], [100], [1000]])
    model.set_weights([np.eye(2)[None, None], np.zeros(2), weights, np.zeros(1)])
    policy = qflint.import_keras(model, Box(0, 9, (2, 1, 2)), Discrete(1), channels="first")
    assert policy.values([[[1, 2]], [[3, 4]]]) == [4231]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: [layers.Dense(9, "selu"), layers.Dense(4)], "selu"),
        (lambda: [layers.Dense(4), layers.Softmax()], "is a Softmax"),
        (lambda: [layers.GroupNormalization(2), layers.Dense(4)], "has groups=2"),
        (lambda: [layers.Dense(9), layers.ReLU(threshold=1), layers.Dense(4)], "threshold"),
    ],
)
def test_what_qflint_cannot_compute_is_refused(make, message):
    with pytest.raises(qflint.InputError, match=message):
        qflint.import_keras(keras.Sequential([keras.Input((8,)), *make()]), EIGHT, FOUR)


def test_an_operation_between_layers_is_seen():
    rows = keras.Input((8,))
    model = keras.Model(rows, layers.Dense(4)(ops.sin(layers.Dense(9)(rows))))
    with pytest.raises(qflint.InputError, match="is a Sin"):
        qflint.import_keras(model, EIGHT, FOUR)


def test_a_file_reads_no_other(tmp_path):
    keras.Sequential([keras.Input((8,)), layers.Dense(4)]).save_weights(tmp_path / "a.weights.h5")
    with h5py.File(tmp_path / "linked.h5", "w") as file:
        file["layers"] = h5py.ExternalLink(tmp_path / "a.weights.h5", "layers")
    (tmp_path / "text.h5").write_text("no")
    for name, message in (("linked.h5", "is a link"), ("text.h5", "cannot read")):
        with pytest.raises(qflint.InputError, match=message):
            qflint.import_keras(tmp_path / name, EIGHT, FOUR)
