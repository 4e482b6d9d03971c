import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete

import qflint

SPACES = Box(-1, 1, (3,)), Discrete(4)
ROWS = np.random.default_rng(0).normal(size=(6, 3)).astype(np.float32)


@pytest.mark.parametrize("kind", ["categorical", "quantile"])
def test_a_saved_policy_gives_its_distributions_and_their_means(kind, tmp_path):
    network = {"distribution": kind, "atoms": 7, "dueling": True, "noisy": True}
    qflint.Dqn(*SPACES, network=network).policy().save(tmp_path / "policy")
    policy = qflint.Policy.load(tmp_path / "policy")
    assert not any("sigma" in name for name in policy.weights())
    for each in policy, policy.quantised(), qflint.Dqn.from_policy(policy).policy():
        returns, probabilities = each.distribution(ROWS)
        assert returns.shape == probabilities.shape == (6, 4, 7)
        np.testing.assert_allclose(probabilities.sum(2), 1, rtol=1e-6)
        np.testing.assert_allclose((returns * probabilities).sum(2), each.values(ROWS), atol=1e-5)
    np.testing.assert_allclose(
        policy.distribution(ROWS[2]), np.array(policy.distribution(ROWS))[:, 2], atol=1e-6
    )


def test_a_policy_without_one_says_so():
    with pytest.raises(qflint.InputError, match="set network.distribution"):
        qflint.Dqn(*SPACES).policy().distribution(ROWS)


@pytest.mark.parametrize("kind", [qflint.Ppo, qflint.Pqn])
def test_on_policy_agents_shift_their_images_only_in_the_epochs(kind):
    """An image of one colour is the same however it is shifted."""

    def learnt(images, shift):
        rollout = {"steps": 8, "minibatches": 2, "epochs": 2, "random_shift": shift}
        agent = kind(
            Box(0, 255, (6, 6), np.uint8), Discrete(2), rollout=rollout, network={"hidden": [4]}
        )
        for seen, following in zip(images, images[1:], strict=False):
            agent.step(seen, agent.act(seen), 1, following, False, False)
        return np.concatenate([x.ravel() for x in agent.policy().weights().values()])

    images = np.random.default_rng(0).integers(256, size=(9, 6, 6), dtype=np.uint8)
    plain = np.broadcast_to(images[:, :1, :1], images.shape)
    assert np.array_equal(learnt(plain, 2), learnt(plain, 0))
    assert not np.array_equal(learnt(images, 2), learnt(images, 0))
    with pytest.raises(qflint.InputError, match="rollout.random_shift moves images"):
        kind(*SPACES, rollout={"random_shift": 1})
