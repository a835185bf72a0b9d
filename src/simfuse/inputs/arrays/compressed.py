"""Rows that are held more tightly than in an array, and made dense only a tile at a time."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from simfuse.inputs.arrays.canonical_csr import canonical_csr
from simfuse.inputs.arrays.full_columns import (
    Cells,
    Split,
    are_parallel,
    find_full_columns,
    locate,
)

CHUNK_CELLS = 1 << 20
# In the sparse loop, a pair costs as much as about 48 dense cells, and a shared cell as 150.
PAIR_COST, MOST_SHARED = 48, 1 / 150
TINY, NARROW = 16, 128  # columns
FEWEST_TO_EXPAND = 128  # rows. Fewer are held as the other table of their call is


class Compressed:
    shape: tuple[int, int]
    storage: str

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Any) -> Self:
        raise NotImplementedError

    def _dense(self) -> NDArray[Any]:
        raise NotImplementedError

    def _columns(self, positions: Any) -> Self:
        raise NotImplementedError

    def _chunks(self) -> Iterator[tuple[int, Self]]:
        step = CHUNK_CELLS // max(self.shape[1], 1) + 1
        return ((start, self[start : start + step]) for start in range(0, len(self), step))


class Bits(Compressed):
    """Rows of truth values that are already packed, such as fingerprints.

    Every function takes them in place of a boolean array. The binary coefficients work on
    the packed bits as they are. Indexing selects rows, and `numpy.asarray` unpacks them.

    Parameters
    ----------
    packed : array_like of uint8, uint16, uint32 or uint64, shape (n, words)
        Bytes, as from ``np.packbits(X, axis=1)``. A wider word stands for its bytes, the
        least significant first, whatever the array's byte order.
    n_bits : int
        The number of columns.
    bitorder : {"big", "little"}, optional
        Whether a byte's first column is its highest bit, as by default here and in
        `numpy.packbits`, or its lowest, as in RDKit and FPS files. A set bit after the last
        column, in the same word, suggests the wrong order. It is an error, unless `packed`
        holds bytes and `bitorder` is given.

    Examples
    --------
    >>> fingerprints = sf.Bits(np.packbits([[1, 1, 0], [1, 0, 0]], axis=1), 3)
    >>> sf.psim(fingerprints, "tanimoto")
    array([0.5])
    """

    storage = "bits"

    def __init__(
        self, packed: Any, n_bits: int, bitorder: Literal["big", "little"] | None = None
    ) -> None:
        array = np.asarray(packed)
        is_listed = isinstance(packed, list | tuple) and array.dtype.kind in "iu"
        if is_listed and ((array >= 0) & (array < 256)).all():
            array = array.astype(np.uint8)
        if array.dtype.kind != "u" or array.ndim != 2 or np.ma.is_masked(packed):
            raise ValueError(
                f"packed must be a 2-dimensional array of uint8 to uint64, not {array.dtype} "
                f"of shape {array.shape}. Pack truth values with np.packbits(X, axis=1)."
            )
        if isinstance(n_bits, bool) or not isinstance(n_bits, int | np.integer):
            raise TypeError(f"n_bits must be an integer, not {n_bits!r}")
        n_bits, word_bytes, array = int(n_bits), array.itemsize, as_bytes(array)
        if not 0 <= n_bits <= 8 * array.shape[1]:
            raise ValueError(
                f"n_bits is {n_bits}, but packed has {8 * array.shape[1]} in a row"
            )
        if bitorder not in (None, "big", "little"):
            raise ValueError(f'bitorder must be "big" or "little", not {bitorder!r}')
        self.packed, self.bitorder = array[:, : (n_bits + 7) // 8], bitorder or "big"
        self.shape = (len(array), n_bits)
        if bitorder is None or word_bytes > 1:
            check_padding(array, n_bits, word_bytes, self.bitorder)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("Bits cannot be unpacked without a copy")
        return np.asarray(self._dense(), dtype)

    def __repr__(self) -> str:
        return "Bits of {} rows and {} columns".format(*self.shape)

    def __reduce__(self) -> tuple[Any, ...]:
        return _open_bits, (self.packed, self.shape[1], self.bitorder)

    def __getitem__(self, rows: Any) -> Self:
        if isinstance(rows, tuple):
            raise TypeError("Bits can be indexed by row only")
        return type(self)(np.atleast_2d(self.packed[rows]), self.shape[1], self.bitorder)

    def _dense(self) -> NDArray[Any]:
        return np.unpackbits(self.packed, 1, self.shape[1], self.bitorder).view(bool)

    def _columns(self, positions: Any, bitorder: Any = "big") -> Self:
        packed = np.empty((len(self), (len(positions) + 7) // 8), np.uint8)
        for start, part in self._chunks():
            packed[start : start + len(part)] = np.packbits(
                part._dense()[:, positions], 1, bitorder
            )
        return type(self)(packed, len(positions), bitorder)

    def _words(self) -> NDArray[np.float64]:
        """64 bits to an element, with no padding bit set. The kernels copy them as floats."""
        n_bits, packed = self.shape[1], self.packed
        if (
            n_bits % 64
            or packed.strides[1] != 1
            or (packed.ctypes.data | packed.strides[0]) % 8
        ):
            packed = np.zeros((len(self), (n_bits + 63) // 64 * 8), np.uint8)
            used = np.packbits(np.ones(n_bits, bool), bitorder=self.bitorder)
            np.bitwise_and(self.packed, used, out=packed[:, : len(used)])
        return packed.view(np.float64) if n_bits else np.empty((len(self), 0))


def as_bytes(words: NDArray[Any]) -> NDArray[np.uint8]:
    """Each word's bytes, the least significant first."""
    if words.itemsize == 1:
        return words
    little = words.dtype.newbyteorder("<")
    if words.dtype != little or words.strides[1] != words.itemsize:
        words = np.ascontiguousarray(words, little)
    return words.view(np.uint8)


def check_padding(packed: NDArray[Any], n_bits: int, word_bytes: int, bitorder: Any) -> None:
    """Refuses a set bit after the last column, in the last word that is used."""
    padding = -n_bits % (8 * word_bytes)
    tail = packed[:, n_bits // 8 : (n_bits + padding) // 8]
    is_padding = np.arange(8 * tail.shape[1]) >= n_bits % 8
    stray = (tail & np.packbits(is_padding, bitorder=bitorder)).any(axis=1)
    if stray.any():
        advice = (
            'To ignore the padding, pass bitorder="big".'
            if word_bytes == 1
            else "If it is each word's highest bit, pass packed.byteswap()."
        )
        raise ValueError(
            f"Row {stray.argmax()} of packed has a bit set after its {n_bits} columns, when "
            f'read with bitorder="{bitorder}". If the first column is the lowest bit, as in '
            f'RDKit and FPS files, pass bitorder="little". {advice}'
        )


def _open_bits(*content: Any) -> Bits:
    """What a pickle calls. Its public name, `simfuse._open_bits`, must never change."""
    return Bits(*content)


_open_bits.__module__ = "simfuse"


def is_sparse(X: Any) -> bool:
    return hasattr(type(X), "tocsr")


class Sparse(Compressed):
    """A CSR array of float64 with sorted columns, and no duplicate or stored zero."""

    def __init__(self, matrix: Any, storage: str = "blocks") -> None:
        """`storage` is "sparse" if the sparse loop is better: see `match_storage`."""
        self.matrix, self.shape, self.storage = matrix, matrix.shape, storage
        self.prepared: dict[Any, Any] = {}  # what the kernels have made of the cells

    @classmethod
    def of(cls, X: Any, argument: str) -> Self:
        """Held as they would be on their own."""
        rows = cls(canonical_csr(X, argument))
        if suits_sparse_loop(rows, rows):
            rows.storage = "sparse"
        return rows

    def __getitem__(self, rows: Any) -> Self:
        taken = type(self)(self.matrix[rows], self.storage)
        if "full_columns" in vars(self):  # so that their pairs keep their bits
            taken.full_columns = self.full_columns
        return taken

    def _dense(self) -> NDArray[Any]:
        return self.matrix.toarray()

    def without_gapped_rows(self) -> Any:
        """Its matrix, with no cell in any row that lacks one."""
        if not self.has_gaps:
            return self.matrix
        matrix, is_complete = self.matrix, np.diff(self.gaps.starts) == 0
        numbers, starts = Cells.where(is_complete.repeat(np.diff(matrix.indptr)), matrix)
        return type(matrix)((matrix.data[numbers], matrix.indices[numbers], starts), self.shape)

    def _columns(self, positions: Any) -> Self:
        matrix, count = self.matrix, len(positions)
        if matrix.format != "csr" or self.shape[1] <= matrix.nnz or not count:
            return type(self)(matrix[:, positions].sorted_indices())
        # SciPy would take memory for each column. No position occurs twice.
        if isinstance(positions, range):
            offsets = matrix.indices.astype(np.int64) - positions.start
            places, between = np.divmod(offsets, positions.step)
            is_chosen = (between == 0) & (places >= 0) & (places < count)
        else:
            order = np.argsort(positions)
            found, is_chosen = locate(np.asarray(positions)[order], matrix.indices)
            places = order[found]
        numbers, starts = Cells.where(is_chosen, matrix)
        chosen = type(matrix)(
            (matrix.data[numbers], places[numbers], starts), (len(self), count)
        )
        chosen.sort_indices()
        return type(self)(chosen)

    def _words(self) -> NDArray[np.float64]:
        """A bit for each stored cell, as `Bits._words` has them."""
        starts, width = self.matrix.indptr, -(-self.shape[1] // 64) * 64
        packed, step = np.empty((len(self), width // 8), np.uint8), CHUNK_CELLS // width + 1
        for top in range(0, len(self), step):
            own = starts[top : top + step + 1]
            places = (np.arange(len(own) - 1) * width).repeat(np.diff(own))
            places += self.matrix.indices[own[0] : own[-1]]
            truth = np.zeros((len(own) - 1, width), bool)
            truth.ravel()[places] = True
            packed[top : top + step] = np.packbits(truth, axis=1)
        return packed.view(np.float64)

    def _stored_chunks(self) -> Iterator[tuple[int, NDArray[Any]]]:
        """Runs of rows, each row with its stored values first and then zeros."""
        starts = self.matrix.indptr
        sizes = np.diff(starts)
        step = CHUNK_CELLS // (int(sizes.max(initial=0)) + 1) + 1
        for top in range(0, len(self), step):
            own = sizes[top : top + step]
            is_stored = np.arange(max(own.max(), 1)) < own[:, None]
            chunk = np.zeros(is_stored.shape)
            chunk[is_stored] = self.matrix.data[starts[top] : starts[top + len(own)]]
            yield top, chunk

    def _column_of(self, row: int, place: int) -> int:
        at = self.matrix.indptr[row] + place
        return int(self.matrix.indices[at]) if at < self.matrix.indptr[row + 1] else 0

    @functools.cached_property
    def density(self) -> float:
        return self.matrix.nnz / max(self.shape[0] * self.shape[1], 1)

    @property
    def is_better_dense(self) -> bool:
        """Whether an array would be quicker, and either small or not many times as large."""
        n, width = self.shape
        if n < FEWEST_TO_EXPAND:
            return False
        if width <= TINY or (self.storage == "blocks" and self.density >= 1 / 4):
            return True
        is_quicker = width <= PAIR_COST + width * self.density**2 / MOST_SHARED
        return is_quicker and width <= NARROW and n * width <= 4 * CHUNK_CELLS

    @functools.cached_property
    def is_finite(self) -> bool:
        return bool(np.isfinite(self.matrix.data).all())

    @property
    def has_infinity(self) -> bool:
        return not self.is_finite and bool(np.isinf(self.matrix.data).any())

    @property
    def has_gaps(self) -> bool:
        return not self.is_finite and len(self.gaps.numbers) > 0

    @functools.cached_property
    def gaps(self) -> Cells:
        return Cells.where(np.isnan(self.matrix.data), self.matrix)

    @functools.cached_property
    def full_columns(self) -> NDArray[np.intp]:
        return find_full_columns(self.matrix)

    @functools.cached_property
    def are_parallel(self) -> bool:
        """Whether the full columns give most rows nearly one direction."""
        return len(self.full_columns) > 0 and are_parallel(self.matrix, self.full_columns)

    def split(self, columns: NDArray[np.intp]) -> Split:
        if (key := columns.tobytes()) not in self.prepared:
            self.prepared[key] = Split(self.matrix, columns)
        return self.prepared[key]

    @functools.cached_property
    def fullest(self) -> int:
        """The most cells that a row stores."""
        return int(np.diff(self.matrix.indptr).max(initial=0))


def dense_rows(values: Any, rows: Any = slice(None)) -> NDArray[Any]:
    taken = values[rows]
    return taken._dense() if isinstance(taken, Compressed) else taken


def take_columns(values: Any, positions: Any) -> Any:
    return (
        values._columns(positions) if isinstance(values, Compressed) else values[:, positions]
    )


def match_storage(matrices: list[Any]) -> list[Any]:
    """The tables of one call, held alike where that opens a faster loop."""
    bits = next((values for values in matrices if isinstance(values, Bits)), None)
    if bits is not None:
        return [as_bits(values, bits.bitorder) for values in matrices]
    longest = max(matrices, key=len)
    is_dense = isinstance(longest, np.ndarray) and len(longest) >= FEWEST_TO_EXPAND
    is_narrow = is_dense and longest.shape[1] <= NARROW
    if not is_narrow and suits_sparse_loop(matrices[0], matrices[-1]):
        return [held_as("sparse", values) for values in matrices]
    if is_dense and longest.dtype == np.float64:  # so the other is no larger
        return [v._dense() if isinstance(v, Sparse) else v for v in matrices]
    return [held_as("blocks", values) for values in matrices]


def suits_sparse_loop(left: Any, right: Any) -> bool:
    def density(values: Any) -> float:
        if isinstance(values, Sparse):
            return np.inf if values.has_infinity else values.density
        if np.isinf(values).any():
            return np.inf
        return np.count_nonzero(values != 0) / max(values.size, 1)

    def without_full_columns(values: Any, whole: float) -> float:
        if not isinstance(values, Sparse) or not len(values.full_columns):
            return whole
        rest = values.split(values.full_columns).rest
        return whole * len(rest.numbers) / max(values.matrix.nnz, 1)

    a, b = density(left), density(right)
    if a * b < MOST_SHARED:
        return True
    if max(a, b) > 0.5:  # too few columns would be left, or a cell is infinite
        return False
    return without_full_columns(left, a) * without_full_columns(right, b) < MOST_SHARED


def held_as(storage: str, values: Any) -> Any:
    """Rows that are held so already stay themselves, and keep what is made of them."""
    if isinstance(values, Sparse):
        return values if values.storage == storage else Sparse(values.matrix, storage)
    if storage != "sparse":
        return values
    from scipy.sparse import csr_array

    rows, columns = np.divmod(np.flatnonzero(values != 0), max(values.shape[1], 1))
    starts = rows.searchsorted(np.arange(len(values) + 1))
    cells = values[rows, columns].astype(np.float64)
    return Sparse(csr_array((cells, columns, starts), values.shape), storage)


def as_bits(values: Any, bitorder: Any) -> Any:
    if isinstance(values, Bits) and values.bitorder != bitorder:
        return values._columns(np.arange(values.shape[1]), bitorder)
    if isinstance(values, np.ndarray) and values.dtype == bool:
        return Bits(np.packbits(values, 1, bitorder), values.shape[1], bitorder)
    return values
