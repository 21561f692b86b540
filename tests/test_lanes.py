"""Compiled vector arithmetic against float64 NumPy, at every way of splitting a length."""

import numba
import numpy as np
import pytest

from ctr_teach.compiled.vectors import add, clear, dot, put

pytestmark = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing is compiled")


@numba.njit
def all_four(cleared, added, replaced, scale, v):
    clear(cleared)
    add(added, scale, v)
    put(replaced, scale, v)
    return dot(added, v)


@pytest.mark.parametrize("offset", [0, 3])
def test_every_length_agrees_with_numpy_and_spares_its_neighbours(offset):
    rng = np.random.default_rng(offset)
    for size in [*range(50), 156, 1001]:
        arrays = rng.normal(size=(4, size + 40)).astype(np.float32)
        expected, part = arrays.astype(float), slice(offset, offset + size)
        v = expected[3, part]
        expected[:3, part] = 0 * v, expected[1, part] - 0.75 * v, -0.75 * v
        *outs, v32 = (array[part] for array in arrays)
        product = all_four(*outs, -0.75, v32)
        np.testing.assert_allclose(arrays, expected, atol=1e-6)
        assert product == pytest.approx(expected[1, part] @ v, rel=1e-5, abs=1e-5)


def test_vectors_that_do_not_match_are_refused():
    short, long = np.ones(3, np.float32), np.ones(6, np.float32)
    for unfit in long, long[::2], np.ones((3, 2), np.float32)[:, :1]:
        with pytest.raises(ValueError, match="contiguous and equally long"):
            all_four(short, short, short, 1.0, unfit)
    with pytest.raises(numba.TypingError, match="float32"):
        all_four(short, short, short, 1.0, np.ones(3))
