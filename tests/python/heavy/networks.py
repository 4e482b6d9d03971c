"""What the tests of imports share."""

import numpy as np
import torch
from torch import nn


def close(ours, theirs):
    theirs = theirs.detach() if torch.is_tensor(theirs) else theirs
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-5)


def dense(*widths, activation=nn.ReLU):
    pairs = zip(widths, widths[1:], strict=False)
    return nn.Sequential(
        *[part for pair in pairs for part in (nn.Linear(*pair), activation())][:-1]
    )


class Function(nn.Module):
    """`function` takes the input, and then the module's tensors."""

    def __init__(self, function, *tensors):
        super().__init__()
        self.function, self.tensors = function, nn.ParameterList(tensors)

    def forward(self, x):
        return self.function(x, *self.tensors)
