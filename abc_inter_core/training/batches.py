"""The stream of training batches. Batch n depends only on the seed, the process and n."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from torch.utils.data import IterableDataset, default_collate, get_worker_info

from .footage import real_sample
from .sample import Clip, Sample
from .scenes import synthetic_sample

ATTEMPTS = 30  # draws of real footage before a synthetic scene stands in


@dataclass
class Batches(IterableDataset[Sample]):
    clips: list[Clip]
    crop: int
    batch_size: int
    real_share: float
    seed: tuple[int, ...]
    first_step: int

    def _sample(self, rng: Generator, odds: np.ndarray) -> Sample:
        if self.clips and rng.random() < self.real_share:
            for _ in range(ATTEMPTS):
                clip = self.clips[odds.searchsorted(rng.random() * odds[-1])]
                if sample := real_sample(rng, self.crop, clip):
                    return sample
        return synthetic_sample(rng, self.crop, self.clips)

    def __iter__(self) -> Iterator[Sample]:
        cv2.setNumThreads(1)  # The crops are too small to gain from threads.
        # Long clips are drawn more often, but not so often that they crowd out the rest.
        odds = np.power([len(clip) for clip in self.clips], 0.75).cumsum()
        worker = get_worker_info()
        offset, stride = (worker.id, worker.num_workers) if worker else (0, 1)
        for step in itertools.count(self.first_step + offset, stride):
            rng = np.random.default_rng([*self.seed, step])
            yield default_collate([self._sample(rng, odds) for _ in range(self.batch_size)])
