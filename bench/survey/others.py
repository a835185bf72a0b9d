"""The survey's calls of the remaining public functions: one of each."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.spatial import distance

import simfuse as sf
from bench import data, threads
from bench.declarations import OURS, Call, Workload, baseline, ours
from bench.peers import scipy
from bench.survey.cells import log_uniform
from bench.workloads import lla, tables


def alone(name, recipe, run, *peers):
    return Workload(name, "", recipe, Call(OURS, run), peers)


def on_dask(function, shape, count, **keywords):
    def run(*arrays):
        import dask
        import dask.array as da

        blocks = [da.from_array(each, (-(-shape[0] // 2), -1), name=False) for each in arrays]
        lazy = getattr(sf.dask, function)(*blocks, **keywords)
        return dask.compute(lazy, scheduler="threads", num_workers=threads.count())

    local = baseline("local simfuse", function, **keywords)
    name = f"dask.{function} euclidean {shape[0]}x{shape[1]}"
    return Workload(
        name, "", data.uniform(shape, count), Call(OURS, run, module="dask"), [local]
    )


def squareform(n, square):
    def recipe(rng):
        vector = rng.random(n * (n - 1) // 2)
        return (distance.squareform(vector) if square else vector,)

    name = f"squareform to {'vector' if square else 'matrix'}, {n} rows"
    return Workload(name, "", recipe, ours("squareform"), [scipy.call("squareform")])


def indices(n):
    def run(places):
        return sf.condensed_index(n, *sf.pair_index(n, places))

    name = f"pair_index and condensed_index, {n} places"
    return alone(name, lambda rng: (rng.integers(n * (n - 1) // 2, size=n),), run)


def two_vectors(metric, size):
    name, run = f"distance.{metric}, {size} values", getattr(sf.distance, metric)
    return alone(name, data.uniform(size, 2), run, scipy.call(metric))


def method(name, rows):
    gower = sf.measure("gower")
    return alone(
        f"Measure.{name} gower {rows}x20",
        partial(tables.mixed, rows=rows),
        getattr(gower, name),
    )


def explain(columns):
    name = f"Measure.explain euclidean, {columns} columns"
    return alone(name, data.uniform(columns, 2), sf.measure("euclidean").explain)


def packed(rows, columns):
    def bits(table):
        return sf.Bits(np.packbits(table, axis=1), columns)

    call, peer = (
        ours("pdist", metric="jaccard", prepare=bits),
        scipy.call("pdist", metric="jaccard"),
    )
    return Workload(
        f"pdist jaccard {rows}x{columns}, Bits", "", data.bits((rows, columns)), call, [peer]
    )


def lla_similarity(rows, each):
    recipe = partial(tables.mixed, rows=rows, each=each)
    return alone(f"lla.similarity {rows}x{2 * each}, mixed frame", recipe, sf.lla.similarity)


def association(rows, columns):
    name = f"lla.association {rows}x{columns}"
    return alone(name, data.uniform((rows, columns)), sf.lla.association)


def linkage(n):
    workload = lla.linkage_workload("average", n, lla.scores(n))
    return replace(workload, name=f"lla.{workload.name}")


def level_statistics(n):
    def recipe(rng):
        (z,) = lla.scores(n)(rng)
        return sf.lla.linkage(z), z

    return alone(f"lla.level_statistics, {n} objects", recipe, sf.lla.level_statistics)


def consensus(n):
    name = f"lla.consensus, 5 trees of {n} leaves"
    return alone(name, lla.noisy_trees(5, n), lambda *trees: sf.lla.consensus(trees))


def makers(rng):
    size = partial(log_uniform, rng)
    yield partial(squareform, size(10, 4000), False)
    yield partial(squareform, size(10, 4000), True)
    yield partial(indices, size(10, 50_000))
    yield partial(
        two_vectors, rng.choice(["euclidean", "cityblock", "cosine"]), size(2, 10_000)
    )
    yield partial(packed, size(10, 300), size(64, 2048))
    yield partial(method, "fit", size(10, 50_000))
    yield partial(method, "implied_weights", size(10, 1000))
    yield partial(explain, size(1, 100))
    yield partial(lla_similarity, size(10, 2000), size(1, 20))
    yield partial(association, size(10, 5000), size(3, 200))
    for make in (linkage, level_statistics, consensus):
        yield partial(make, size(10, 2000))
    for function, count, keywords in (
        ("pdist", 1, {}),
        ("cdist", 2, {}),
        ("kneighbors", 1, {"k": 5}),
        ("radius_neighbors", 1, {"radius": 0.2}),
    ):
        yield partial(on_dask, function, (size(100, 3000), size(3, 100)), count, **keywords)
