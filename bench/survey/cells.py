"""A cell of the survey: a measure, a shape, and data in some form."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy.sparse import csr_array

import simfuse as sf
from bench import data
from bench.declarations import Call
from bench.survey.measures import Family
from bench.workloads import tables as mixed_tables
from bench.workloads.search_corners import EASY

ROWS = (10, 50_000)
MOST_CELLS = 4_000_000
MOST_NANOSECONDS = 2e8
NANOSECONDS_PER_PAIR = 15  # a guess, as `Family.cost` is
SPARSE_METRICS = ("cosine", "cityblock", "euclidean")
FULL_COLUMNS = "sparse with full columns"
EASIER_FORMS = dict.fromkeys(["integer", "Fortran", "pandas", "Polars", "Arrow"], "float64")
EASIER_FORMS[FULL_COLUMNS] = "sparse"
FORMS = ["float64"] * 4 + ["float32", "weights", "missing"] * 2 + ["sparse", *EASIER_FORMS]
STORED = ["condensed", "square"]
# For a family whose cells are not numbers: its forms, the easiest first, and its hard textures.
OTHER_FORMS = {"bits": ["bool", "Bits"], "mixed": ["pandas", "Polars", "Arrow"]}
OTHER_TEXTURES = {"bits": ["skewed", "sorted"], "mixed": ["sorted"]}
HARD_TEXTURES = [
    "far",
    "clustered",
    "duplicates",
    "few distinct",
    "skewed",
    "parallel",
    "sorted",
]
TEXTURES = ["uniform"] * 4 + HARD_TEXTURES
# For each texture that repeats rows, how many distinct ones a table of so many has.
DISTINCT = {"duplicates": lambda rows: max(5, rows // 4), "few distinct": lambda rows: 20}


def deck(rng, cards):
    """Endless, and every card comes up before any comes again."""
    while True:
        yield from (cards[place] for place in rng.permutation(len(cards)))


def log_uniform(rng, low, high):
    return round(math.exp(rng.uniform(math.log(low), math.log(high))))


def draw_shape(rng, family, ranges):
    """Rows from each of `ranges`, and columns, drawn again until they are within the caps."""
    while True:
        rows = tuple(log_uniform(rng, *each) for each in ranges)
        columns = log_uniform(rng, *family.columns)
        pairs = math.prod(rows) if len(rows) == 2 else rows[0] ** 2 / 2
        if (
            pairs * (NANOSECONDS_PER_PAIR + columns * family.cost) <= MOST_NANOSECONDS
            and sum(rows) * columns * (10 if family.cells == "mixed" else 1) <= MOST_CELLS
            and (family.name != "mahalanobis" or rows[-1] > 8 * columns)  # or it is singular
        ):
            return rows, columns


def has_form(family, form):
    special = {"weights": family.weights, "missing": family.omits}
    return special.get(form, "sparse" not in form or family.name in SPARSE_METRICS)


def sample(table, rows=20):
    step = table.shape[0] // rows + 1
    if isinstance(table, sf.Bits):
        return sf.Bits(table.packed[::step], table.shape[1])
    return table[::step]


def mixed_frame(table, library):
    import polars as pl
    import pyarrow as pa

    if library == "pandas":
        return table
    table = pa.Table.from_pandas(table, preserve_index=False)
    return table if library == "Arrow" else pl.from_arrow(table)


@lru_cache(maxsize=1)
def made(recipe):
    return recipe(None)


def easy_case(run, recipe):
    """Our call on other tables, which its first round makes."""
    return Call(EASY, lambda *_: run(*made(recipe)), baseline=True)


@dataclass(frozen=True)
class Cell:
    family: Family
    rows: tuple  # of each table; the queries come first
    columns: int
    form: str = "float64"
    texture: str = "uniform"
    seed: int = 0

    def __str__(self):
        form = f"mixed {self.form}" if self.family.cells == "mixed" else self.form
        shape = f"{' by '.join(map(str, self.rows))}x{self.columns}"
        return f"{self.family.name} {shape}, {form}, {self.texture}"

    @property
    def easy(self):
        forms = OTHER_FORMS.get(self.family.cells, [EASIER_FORMS.get(self.form, self.form)])
        return replace(self, form=forms[0], texture="uniform")

    @property
    def keywords(self):
        """Those that SciPy shares."""
        if self.form in STORED:
            return {"metric": "precomputed"}
        keywords = {"metric": self.family.name} | self.family.keywords
        if self.form == "weights":
            keywords["w"] = np.random.default_rng(self.seed).uniform(0.5, 2, self.columns)
        return keywords

    @property
    def our_keywords(self):
        extra = {"float32": {"dtype": np.float32}, "missing": {"nan_policy": "omit"}}
        return self.keywords | extra.get(self.form, {})

    def values(self, rng, rows):
        shape, single = (rows, self.columns), self.form == "float32"
        if self.family.cells == "mixed":
            table = mixed_tables.mixed(rng, rows, self.columns)[0].iloc[:, ::2]
            return table.sort_values(list(table)[::-1]) if self.texture == "sorted" else table
        if self.family.cells == "bits":
            chances = {
                "skewed": 1 / np.arange(1, self.columns + 1) ** 0.7,
                "sorted": np.linspace(0, 1, rows)[:, None],
            }
            table = rng.random(shape) < chances.get(self.texture, 0.5)
            table[:, 0] = True  # SciPy has no value for some pairs of empty rows
            return table
        table = (data.levels if self.family.cells == "levels" else data.uniform)(shape)(rng)[0]
        if self.texture == "clustered":
            table = table[rng.integers(5, size=rows)] + table * (1e-3 if single else 1e-6)
        elif self.texture == "skewed":
            table = rng.lognormal(sigma=2, size=shape)
        elif self.texture == "parallel":
            table = rng.uniform(1, 2, (rows, 1)) * (table[0] + table * 1e-4)
        elif self.texture == "sorted":
            table.sort(axis=0)
        if self.form == "integer":
            table = np.ceil(table * 100)
        return table + (1e3 if single else 1e6) if self.texture == "far" else table

    def in_form(self, rng, table):
        if self.family.cells == "mixed":
            return mixed_frame(table, self.form)
        match self.form:
            case "Bits":
                return sf.Bits(np.packbits(table, axis=1), self.columns)
            case "condensed":
                return sf.pdist(table, self.family.name)
            case "square":
                return sf.cdist(table, table, self.family.name)
            case "float32":
                return table.astype(np.float32)
            case "integer":
                return table.astype(np.int64)
            case "Fortran":
                return np.asfortranarray(table)
            case "pandas":
                import pandas as pd

                return pd.DataFrame(table).add_prefix("x")
            case "Polars":
                import polars as pl

                return pl.from_numpy(table, orient="row")
            case "Arrow":
                import pyarrow as pa

                return pa.table({f"x{at}": cells for at, cells in enumerate(table.T)})
            case "missing":
                return data.with_gaps(table)
            case form if "sparse" in form:
                kept = rng.random(table.shape) < 0.02
                kept[np.arange(len(kept)), rng.integers(self.columns, size=len(kept))] = True
                kept[:, :2] |= form == FULL_COLUMNS
                return csr_array(table * kept)
        return table

    def tables(self, _):
        """A recipe that follows the cell's own seed."""
        rng, total = np.random.default_rng(self.seed), sum(self.rows)
        table = self.values(rng, total)
        if self.texture in DISTINCT:
            distinct = min(DISTINCT[self.texture](total), total)
            table = table.take(rng.integers(distinct, size=total), axis=0)
        parts = [table[: self.rows[0]], table[self.rows[0] :]][: len(self.rows)]
        return tuple(self.in_form(rng, part) for part in parts)
