import pytest
import torch
from golden import OPS, TOLERANCE
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

from abc_inter_core.ops import correlate, enlarge, splat, splat_sum, warp

sides = st.integers(1, 13)


def close(made, true):
    torch.testing.assert_close(made, true, atol=TOLERANCE["op_max_abs"], rtol=0)


@pytest.mark.parametrize(("name", "op"), [("splat", splat), ("splat_faint", splat), ("warp", warp)])
def test_vectors(name, op):
    close(op(OPS[f"{name}.input"], OPS[f"{name}.flow"]), OPS[f"{name}.output"])


def test_correlation_vector():
    first = OPS["corr.first"]
    close(correlate(first, OPS["corr.second"], 4) / first.shape[1], OPS["corr.output"])


@given(sides, sides, st.integers(1, 4))
def test_correlation_equals_shifting_and_multiplying(height, width, radius):
    first, second = torch.rand(2, 2, 3, height, width, generator=torch.manual_seed(0))
    shifted = F.unfold(second, 2 * radius + 1, padding=radius).view(2, 3, -1, height, width)
    close(correlate(first, second, radius), (first[:, :, None] * shifted).sum(1))


@given(sides, sides, st.integers(0, 99))
def test_splatting_is_the_transpose_of_warping(height, width, seed):
    a, b, target = torch.rand(3, 1, 2, height, width, generator=torch.manual_seed(seed))
    x, y = target[:, 0] * (width - 1), target[:, 1] * (height - 1)
    flow = torch.stack([x - torch.arange(width), y - torch.arange(height)[:, None]], 1)
    torch.testing.assert_close((splat_sum(a, flow) * b).sum(), (a * warp(b, flow)).sum())


def test_half_precision_images_are_sampled_exactly_beyond_pixel_2048():
    image = (torch.arange(4096) % 2).half().expand(1, 1, 2, 4096)
    flow = torch.zeros(1, 2, 2, 4096).half()
    flow[:, 0] = 1
    assert (warp(image, flow)[..., :-1] - image[..., 1:]).abs().max() < 2e-3


@given(sides, sides, st.sampled_from([1, 2, 4, 8]))
def test_enlarging_is_bilinear(height, width, factor):
    field = torch.rand(2, 3, height, width, generator=torch.manual_seed(0))
    close(enlarge(field, factor), F.interpolate(field, scale_factor=factor, mode="bilinear"))
