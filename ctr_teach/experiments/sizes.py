"""What a model costs: its parameters, its memory and its arithmetic per row.

The formulas use operators alone. Given numbers they return numbers, and given Altair's
expressions they return one for the browser, so the calculator needs no second copy.
"""

from typing import Any, NamedTuple

BYTES = 4  # float32


class Size(NamedTuple):
    """One model's bill, for rows that hold one feature from each field."""

    parameters: Any
    accumulators: Any  # all the other numbers that the optimiser keeps
    multiplications: Any  # to score one row, by the cheapest formula

    @property
    def serving_bytes(self) -> Any:
        return BYTES * self.parameters

    @property
    def training_bytes(self) -> Any:
        """Without the copy of the best epoch that early stopping keeps."""
        return BYTES * (self.parameters + self.accumulators)


def stepped(parameters: Any, slots: Any, multiplications: Any) -> Size:
    """Each parameter has a running mean, and each weight or vector has G and a count."""
    return Size(parameters, parameters + 2 * slots, multiplications)


def pairs(count: Any) -> Any:
    return count * (count - 1) / 2


def smaller(a: Any, b: Any) -> Any:
    return (a < b) * a + (a >= b) * b


def model_sizes(
    n: Any, f: Any, k: Any = 16, k_ffm: Any = 4, buckets: Any = 2**22
) -> dict[str, Size]:
    """Each model's size, for n features in f fields. `k` is FM's and FwFM's."""
    linear, hashed = 1 + n, smaller(pairs(n), buckets)
    return {
        "LR": stepped(linear, linear, f),
        "POLY2": stepped(linear + pairs(n), linear + pairs(n), f + pairs(f)),
        "POLY2, hashed": stepped(linear + hashed, linear + hashed, f + pairs(f)),
        "FM": stepped(linear + n * k, linear + n, f + (2 * f + 1) * k),
        "FwFM": stepped(
            linear + n * k + pairs(f), linear + n + pairs(f), f + pairs(f) * (k + 1)
        ),
        "FFM": stepped(linear + n * f * k_ffm, linear + n, f + pairs(f) * k_ffm),
    }


def later_sizes(
    n: Any, f: Any, trees: Any = 100, leaves: Any = 12, pieces: Any = 8
) -> dict[str, Size]:
    """The models of chapters 7 to 9 at their largest: all trees grown, no weight zero."""
    weights, width = 1 + n + trees * leaves, 2 * pieces
    return {
        "GBDT+LR": Size(weights + trees * (leaves - 1), 3 * weights, f + trees),
        "FTRL": Size(1 + n, 3 + 2 * n, f),  # u and √G for each weight
        "LS-PLM": Size(width * (1 + n), 3 * width + (width + 1) * n, width * f),
    }
