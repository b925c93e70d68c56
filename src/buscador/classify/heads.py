"""Features to scores, from plain arrays. Labelling therefore needs no scikit-learn, of any version.

Every head has a `bias` for each class. Beside it:
- `linear`: `weights`, with a row for each term and then each dimension; and optionally `squares`, for the squares of
  the dimensions.
- `kernel`: `gamma`; the support vectors, as the sparse matrix `support` and the dense `support_vectors`; and `weights`,
  with a row for each of them.
- `trees`: `columns`, the terms that are read, before the dimensions; `roots`; for each node its `feature`, `limit` and
  two `children` (0 for a leaf), of which the second is for values above the limit; and the sparse matrix `leaves`,
  with each leaf's share of the scores.

A sparse matrix `m` is `m_data`, `m_indices` and `m_indptr`, in CSR form.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

Arrays = Mapping[str, np.ndarray]
_CELLS = 4_000_000


class Features(NamedTuple):
    words: csr_array
    vectors: np.ndarray

    def rows(self, chosen: slice | np.ndarray) -> "Features":
        return Features(self.words[chosen], self.vectors[chosen])

    def dense(self, columns: np.ndarray) -> np.ndarray:
        return np.hstack([self.words[:, columns].toarray(), self.vectors])


def sparse_arrays(name: str, matrix: csr_array) -> dict[str, np.ndarray]:
    return {f"{name}_{part}": getattr(matrix, part) for part in ("data", "indices", "indptr")}


def _sparse(arrays: Arrays, name: str, width: int) -> csr_array:
    data, indices, starts = (arrays[f"{name}_{part}"] for part in ("data", "indices", "indptr"))
    matrix = csr_array((data, indices, starts), (len(starts) - 1, width))
    matrix.check_format()
    return matrix


def head_scores(head: str, arrays: Arrays, features: Features) -> np.ndarray:
    score, width = {"linear": (_linear, "bias"), "kernel": (_kernel, "weights"), "trees": (_trees, "roots")}[head]
    step = _CELLS // max(len(arrays[width]), 1) + 1
    starts = range(0, len(features.vectors), step)
    return np.concatenate([score(arrays, features.rows(slice(at, at + step))) for at in starts]) + arrays["bias"]


def _linear(arrays: Arrays, features: Features) -> np.ndarray:
    terms = features.words.shape[1]
    scores = features.words @ arrays["weights"][:terms] + features.vectors @ arrays["weights"][terms:]
    return scores + np.square(features.vectors) @ arrays["squares"] if "squares" in arrays else scores


def radial(one: Features, other: Features, gamma: float) -> np.ndarray:
    """exp(-gamma * squared distance) for each pair of rows."""
    first, second = (side.words.power(2).sum(axis=1) + np.square(side.vectors).sum(axis=1) for side in (one, other))
    products = (one.words @ other.words.T).toarray() + one.vectors @ other.vectors.T
    return np.exp(np.float32(gamma) * (2 * products - first[:, None] - second))


def _kernel(arrays: Arrays, features: Features) -> np.ndarray:
    support = Features(_sparse(arrays, "support", features.words.shape[1]), arrays["support_vectors"])
    return radial(features, support, arrays["gamma"].item()) @ arrays["weights"]


def _trees(arrays: Arrays, features: Features) -> np.ndarray:
    """Every text walks down every tree, a level at a time. A child's number is above its parent's."""
    values, roots, children = features.dense(arrays["columns"]), arrays["roots"], arrays["children"]
    nodes = np.tile(roots, len(values))
    walking = np.arange(len(nodes))
    while len(walking):
        at = nodes[walking]
        above = values[walking // len(roots), arrays["feature"][at]] > arrays["limit"][at]
        below = children[at, above.astype(np.intp)]
        walking = walking[below > at]
        nodes[walking] = below[below > at]
    leaves = _sparse(arrays, "leaves", len(arrays["bias"]))[nodes]
    # Joining the rows of one text's leaves adds them up.
    return csr_array(
        (leaves.data, leaves.indices, leaves.indptr[:: len(roots)]), (len(values), leaves.shape[1])
    ).toarray()
