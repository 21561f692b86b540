"""A simulated log: impressions, clicks, and the truth that made them."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit

from ctr_teach.features import cross
from ctr_teach.metrics import log_loss


@dataclass(frozen=True, repr=False)
class Log:
    """Impressions `X` in time order, clicks `y`, true logits `z` and planted parameters."""

    X: pd.DataFrame
    y: NDArray
    z: NDArray
    truth: dict[str, Any]

    @classmethod
    def draw(cls, X: pd.DataFrame, z: ArrayLike, seed: Any = 0, **truth: Any) -> Log:
        """Toss each row's coin, given true logits of your own."""
        z = np.asarray(z, dtype=float)
        # A stream of its own, so that it cannot echo the draws that made X from this seed.
        coins = np.random.default_rng(seed).spawn(4)[-1].random(len(z))
        return cls(X, (coins < expit(z)).astype(np.int8), z, truth)

    @property
    def p(self) -> NDArray:
        """The true click probabilities."""
        return expit(self.z)

    @property
    def floor(self) -> float:
        """The truth's own log loss on these clicks, which a model beats only by luck."""
        return log_loss(self.y, self.p)

    def excess_loss(self, p: ArrayLike) -> float:
        """Expected log loss above the floor: averaging over the coins makes it steadier."""
        return log_loss(self.p, p) - log_loss(self.p, self.p)

    def split(self, test_fraction: float = 0.2) -> tuple[Log, Log]:
        """The earlier rows to train on, and the later ones to test on."""
        cut = round(len(self) * (1 - test_fraction))
        return self[:cut], self[cut:]

    def withhold(
        self, *columns: Hashable, fraction: float = 0.2, seed: int = 0
    ) -> tuple[Log, Log]:
        """Split so that a random share of the crosses of `columns` is never trained on."""
        which, crosses = pd.factorize(cross(self.X, *columns), sort=True)
        withheld = (np.random.default_rng(seed).random(len(crosses)) < fraction)[which]
        return self[~withheld], self[withheld]

    def __getitem__(self, rows: slice | NDArray) -> Log:
        return replace(self, X=self.X.iloc[rows], y=self.y[rows], z=self.z[rows])

    def __len__(self) -> int:
        return len(self.y)

    def __repr__(self) -> str:
        return f"Log({len(self):,} rows, {self.X.shape[1]} fields, {self.y.sum():,} clicks)"
