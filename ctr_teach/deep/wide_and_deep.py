"""Wide & Deep: crosses memorise, embeddings generalise (Cheng et al. 2016)."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from jax import Array
from numpy.random import Generator
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from ctr_teach.deep.base import DeepModel
from ctr_teach.deep.crosses import Cross
from ctr_teach.deep.layers import Tower
from ctr_teach.deep.network import Network, Row
from ctr_teach.deep.table import Gradient, update_leaders
from ctr_teach.estimator.checks import check_amounts, check_choice
from ctr_teach.features.cells import Entries
from ctr_teach.features.rows import NOWHERE
from ctr_teach.training.leader import LeaderRule, LeaderTable

DEFAULT_COLUMNS = 8  # at most 28 crosses


class WideAndDeepNetwork(Network):
    deep: Tower | None

    def __call__(self, row: Row) -> Array:
        """z = b + wᵀ [x, φ(x)] + hᵀ MLP([e_1, …, e_f]), eq. 3"""
        wide = self.b + row.linear  # a weight for each feature and each cross φ
        return wide if self.deep is None else wide + self.deep(row.e.ravel())


@dataclass(kw_only=True, eq=False, repr=False)
class WideAndDeep(DeepModel):
    """LR on features and crosses, learning by FTRL, and a DNN, under one loss.

    Departure from the paper: the MLP learns by Adam; only the embeddings use AdaGrad.

    Parameters
    ----------
    crosses
        Groups of columns to cross, such as `[("user", "app")]`. None means every pair among
        the eight single-valued columns with the most features. A combination gets a weight
        if it occurs at least the encoder's `min_count` times.
    parts
        "both", or "wide" or "deep" for one part alone.
    linear_learning_rate, l1, linear_l2
        FTRL's α, λ₁ and λ₂; its β is 1.

    Attributes
    ----------
    crosses_
        Each cross's columns and the combinations that have a weight.
    """

    crosses: Sequence[Sequence[Hashable]] | None = None
    parts: str = "both"
    l1: float = 1.0

    @property
    def has_linear(self) -> bool:  # type: ignore[override]
        return self.parts != "deep"

    def wide_weights(self) -> pd.Series:
        """The wide part's weights, named like "gender=male" and "user=7 × app=maps"."""
        check_is_fitted(self)
        names = self.encoder_.get_feature_names_out()
        names = np.concatenate([names, *(cross.names(names) for cross in self.crosses_)])
        return pd.Series(self.theta_.w, index=names[: len(self.theta_.w)], name="w")

    def _linear_table(self, w: NDArray) -> LeaderTable:
        return LeaderTable.start(w)

    def _leader_rule(self) -> LeaderRule:
        eta, l2 = self.chosen_["linear_learning_rate"], self.chosen_["linear_l2"]
        return LeaderRule(*np.array([eta, 1, self.l1, l2], np.float32))

    def _update_linear(self, gradient: Gradient, epoch: int) -> None:
        update_leaders(self.tables_.w, gradient, self._leader_rule())

    def _grow(self, X: pd.DataFrame) -> None:
        """The crosses' weights follow the features' in w, and gain combinations too."""
        first = self.encoder_.n_features_
        vectors = self.encoder_.grow(X) or (np.arange(first), np.zeros(first, bool))
        fields, (source, is_new) = self.encoder_.entries(X), vectors
        moved = np.full(first, -1)
        moved[source[~is_new]] = np.flatnonzero(~is_new)
        parts = [source]
        for cross in self.crosses_:
            size = len(cross)
            old = cross.grow(self.encoder_, fields, moved)
            parts.append(np.where(old < 0, -1, first + old))
            first += size
        source = np.concatenate(parts)
        self._add_features(vectors, (source, np.append(is_new, source[len(is_new) :] < 0)))
        self.theta_.w[source[: len(self.theta_.w)] < 0] = 0

    def _columns(
        self, fields: list[Entries], reset: bool
    ) -> list[tuple[int, int, Entries]]:
        columns = super()._columns(fields, reset)
        if reset:
            groups = self._groups(fields) if self.has_linear else []
            self.crosses_ = [Cross(group, self.encoder_, fields) for group in groups]
            self.n_features_ += sum(map(len, self.crosses_))
        offset = self.encoder_.n_features_
        for cross in self.crosses_:
            columns.append((NOWHERE, offset, cross.encode(fields)))
            offset += len(cross)
        return columns

    def _groups(self, fields: list[Entries]) -> list[tuple[int, ...]]:
        if self.crosses is not None:
            return [self._field_numbers("crosses", columns) for columns in self.crosses]
        largest = np.argsort(-np.diff(self.encoder_.offsets_), kind="stable").tolist()
        plain = [a for a in largest if fields[a].value is None]
        return list(combinations(sorted(plain[:DEFAULT_COLUMNS]), 2))

    def embedding_width(self) -> int:
        return 0 if self.parts == "wide" else self.k

    def build_network(self, f: int, b: Array, rng: Generator) -> Network:
        wide_only = self.parts == "wide"
        return WideAndDeepNetwork(
            b, None if wide_only else Tower(f * self.k, self.hidden, rng)
        )

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_amounts(self, "l1")
        check_choice(self, "parts", "both", "wide", "deep")
        if self.linear_learning_rate == 0:
            raise ValueError("FTRL needs a linear_learning_rate above 0.")
        if any(len(columns) < 2 for columns in self.crosses or ()):
            raise ValueError('Each of the crosses needs two columns or more: [("a", "b")].')
