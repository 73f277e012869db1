"""Flow to a fraction of a pixel. Curvature is a small difference of flows, so it needs that."""

from torch import Tensor
from torch.nn import functional as F

from ..ops import enlarge, gradients, lucas_kanade, moments, warp
from .bezier import opposite


def correction(flow: Tensor, stride: int, grey: Tensor) -> Tensor:
    """A Lucas-Kanade step for `flow`, from the sum of its frames' colours at half size."""
    aligned = warp(opposite(grey), enlarge(flow, stride // 2, like=grey), stride=2)
    sums = moments(*gradients((grey + aligned) / 2), aligned - grey)
    step = 2 * lucas_kanade(F.avg_pool2d(sums, stride // 2, ceil_mode=True), 1e-3)
    return F.pad(step, (0, flow.shape[3] - step.shape[3], 0, flow.shape[2] - step.shape[2]))
