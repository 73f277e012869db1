"""What differs on a GPU: precision, how much to do at once, and transfers that do not block."""

import os
from collections import deque
from collections.abc import Iterable, Iterator

import torch
from torch import Tensor

from ..limits import free_memory

PRECISION_VARIABLE = "ABC_INTER_FLOAT32"
MOST_AT_ONCE, BATCH_BYTES = 8, 4_000_000_000
IN_FLIGHT = 2  # frames on their way from the GPU


def precision(device: torch.device) -> torch.autocast:
    """Half-precision convolutions and matching on CUDA and ROCm. Warps and splats keep float32."""
    is_half = device.type == "cuda" and not os.environ.get(PRECISION_VARIABLE)
    return torch.autocast("cuda", torch.float16, enabled=is_half)


def batch_size(device: torch.device, bytes_each: int) -> int:
    """Pairs or times to work on at once. A GPU waits for Python between small operations."""
    if device.type == "cpu":
        return 1
    return max(min(min(free_memory(device) // 2, BATCH_BYTES) // bytes_each, MOST_AT_ONCE), 1)


def upload(image: Tensor, device: torch.device) -> Tensor:
    image = image.float() if image.dtype == torch.float64 else image  # MPS has no float64.
    if image.is_cpu and device.type == "cuda":
        return image.contiguous().pin_memory().to(device, non_blocking=True)
    return image.to(device)


def delivered(frames: Iterable[Tensor], home: torch.device) -> Iterator[Tensor]:
    """The frames on `home`. The next ones are under way while one comes down from a GPU."""
    coming: deque[tuple[Tensor, torch.cuda.Event | None]] = deque()

    def arrived() -> Tensor:
        frame, event = coming.popleft()
        if event:
            event.synchronize()
        return frame

    for frame in frames:
        if frame.is_cuda and home.type == "cpu":
            pinned = frame.to(home, non_blocking=True)
            coming.append((pinned, torch.cuda.current_stream(frame.device).record_event()))
        else:
            coming.append((frame.to(home), None))
        while coming and (coming[0][1] is None or len(coming) > IN_FLIGHT):
            yield arrived()
    while coming:
        yield arrived()
