"""How a field takes in what later rows of a stream show: new ids, and new ranges."""

from collections import Counter

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ctr_teach.features.cells import MISSING, as_numbers, is_measurement, read_ids
from ctr_teach.features.fields import Bins, Field, Hashed, Vocabulary, count_ids

News = Counter[str] | NDArray | None  # ids with their counts, numbers, or nothing to learn


def read_news(field: Field, column: pd.Series, is_categorical: bool) -> News:
    """What the column could teach the field."""
    if isinstance(field, Bins):
        return None if field.sample is None else as_numbers(column)
    if not isinstance(field, Vocabulary | Hashed):
        return None
    # The first rows of a measurement may have been blank, or whole by chance.
    if not is_categorical and is_measurement(column) and field.all_whole:
        return as_numbers(column)
    field.encode(column[:0])  # refuses a type that cannot spell its ids
    return Counter(count_ids(*read_ids(column))) if isinstance(field, Vocabulary) else None


def grow(field: Field, news: News, n_bins: int) -> tuple[Field, NDArray | None]:
    """The field after the news and, if its slots changed, each one's old slot."""
    if news is None:
        return field, None
    if isinstance(news, Counter):
        assert isinstance(field, Vocabulary)
        known = field.size
        field.admit(news)
        slots = np.arange(field.size)
        return field, np.where(slots < known, slots, 0) if field.size > known else None
    bins = Bins(n_bins)
    if isinstance(field, Bins) and field.sample is not None:
        bins.cut(np.append(field.sample, news))
        return bins, field.encode(pd.Series([np.nan, *bins.edges, np.inf])).slot
    bins.cut(news)
    return bins, field.encode(pd.Series([MISSING] * bins.size)).slot
