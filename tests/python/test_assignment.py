import itertools

import numpy as np
import pytest
import scipy.optimize
import scipy.sparse

import topoplan as tp


def cost(a, b, order):
    return (a * b[np.ix_(order, order)]).sum()


def matrices(size, seed=0):
    """Asymmetric, with diagonals and negative entries."""
    return np.random.default_rng(seed).integers(-20, 100, (2, size, size))


@pytest.mark.parametrize("size", range(8))
def test_small_ones_are_optimal(size):
    a, b = matrices(size, size)
    result = tp.quadratic_assignment(a, b, seconds=0.002)
    assert sorted(result.col_ind) == list(range(size))
    assert result.fun == cost(a, b, result.col_ind)
    assert result.fun == min(cost(a, b, order) for order in itertools.permutations(range(size)))


def test_the_result_means_what_scipys_does_and_is_no_worse():
    a, b = matrices(20)
    ours = tp.quadratic_assignment(a, b, 0.01, 0)
    theirs = scipy.optimize.quadratic_assignment(a, b, options={"rng": np.random.default_rng(0)})
    assert ours.fun <= theirs.fun
    fixed = np.column_stack([np.arange(20), ours.col_ind])
    options = {"partial_match": fixed, "rng": np.random.default_rng(0)}
    assert scipy.optimize.quadratic_assignment(a, b, options=options).fun == ours.fun == ours["fun"]
    assert ours.col_ind.dtype == theirs.col_ind.dtype


def test_the_seed_decides():
    a, b = matrices(40)
    first, again, other = (tp.quadratic_assignment(A=a, B=b, seconds=0.001, seed=seed) for seed in (1, 1, 2))
    assert first == again != other


def read_only(matrix):
    return np.frombuffer(matrix.tobytes(), matrix.dtype).reshape(matrix.shape)


def unaligned(matrix):
    return np.frombuffer(b"x" + matrix.astype(float).tobytes(), float, offset=1).reshape(matrix.shape)


@pytest.mark.parametrize(
    "form",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        scipy.sparse.csr_array,
        read_only,
        unaligned,
        lambda matrix: matrix.astype(">f4"),
        lambda matrix: matrix.astype(np.int8),
        lambda matrix: matrix.astype(object),
        lambda matrix: matrix.astype(float).repeat(2, 1)[:, ::2],
        lambda matrix: matrix[::-1, ::-1].astype(float)[::-1, ::-1],
    ],
)
def test_every_layout_reads_the_same(form):
    a, b = matrices(9)
    assert tp.quadratic_assignment(form(a), b, 0.001) == tp.quadratic_assignment(a, b, 0.001)


@pytest.mark.parametrize(
    ("a", "error", "message"),
    [
        ([[0, np.nan], [1, 0]], tp.Error, "A holds nan"),
        ([[0, np.inf], [1, 0]], tp.Error, "A holds inf"),
        ([[0, 10**400], [1, 0]], tp.Error, "too large"),
        ([[0, 1], [1]], tp.Error, "differ in length"),
        (np.ones((2, 3)), tp.Error, "square"),
        (np.ones((3, 3)), tp.Error, "3"),
        (np.ones(4), tp.Error, "square"),
        (None, TypeError, "A must be an array"),
        (np.broadcast_to(1, (10**6, 10**6)), tp.Error, "at most 2048"),
        (np.ma.masked_equal(np.eye(2), 0), tp.Error, "masked"),
        (np.eye(2) * 1j, TypeError, "real numbers"),
        ([["0", "1"], ["1", "0"]], TypeError, "real numbers"),
        ([[0, None], [1, 0]], TypeError, "real numbers"),
    ],
)
def test_bad_matrices(a, error, message):
    with pytest.raises(error, match=message):
        tp.quadratic_assignment(a, np.eye(2))
