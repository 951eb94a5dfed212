"""Pattern recognition on manifolds, on one thread. Prints Markdown tables."""

import argparse
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from itertools import permutations
from pathlib import Path
from typing import Any

import h5py
import infogeo
import numpy as np
from fdasrsf.curve_functions import elastic_distance_curve
from geomstats.geometry.grassmannian import Grassmannian
from geomstats.geometry.pre_shape import PreShapeSpace
from infogeo import adapt, features, manifold
from pair_rates import Case, compare, row_by_row


def load(path: Path, *names: str) -> list[Any]:
    with h5py.File(path) as file:
        return [file[name][:] for name in names]


def angles_norm(space: Any, a: Any, b: Any) -> Any:
    """geomstats measures between projectors, which gives sqrt(2) times as much."""
    return space.metric.dist(a, b) / np.sqrt(2)


def distance_cases() -> Iterator[Case]:
    rng = np.random.default_rng(0)
    for n, k in ((5, 2), (10, 3), (60, 2), (30, 8)):
        a, b = np.linalg.qr(rng.normal(size=(2, 400, n, k)))[0]
        peer = partial(
            row_by_row, partial(angles_norm, Grassmannian(n, k)), (a @ a.mT)[:2], (b @ b.mT)[: 4000 // n]
        )
        yield (
            f"Grassmann, {n} x {k}",
            partial(manifold.pairwise_distances, a, b, on="grassmann"),
            "geomstats",
            peer,
        )
    for k, m in ((10, 2), (100, 2), (22, 3)):
        space = PreShapeSpace(k, m)
        space.equip_with_group_action("rotations")
        space.equip_with_quotient()
        a, b = (space.projection(x) for x in rng.normal(size=(2, 600, k, m)))
        peer = partial(row_by_row, space.quotient.metric.dist, a[:4], b)
        yield (
            f"Kendall, {k} x {m}",
            partial(manifold.pairwise_distances, a, b, on="kendall"),
            "geomstats",
            peer,
        )


def elastic(folder: Path) -> None:
    (curves,) = load(folder / "mpeg7_outlines.h5", "curves")
    rng = np.random.default_rng(0)
    first = rng.integers(len(curves), size=60)
    alike = first // 20 * 20 + (first + rng.integers(1, 20, size=60)) % 20
    a, b = curves[first], curves[np.where(np.arange(60) % 2, alike, rng.integers(len(curves), size=60))]
    print("| Curves | Ratio: least, median, most | Over 1.02 | ms a pair | Speed |\n|---|---|---|---|---|")
    for closed in (False, True):
        start = time.process_time()
        theirs = [
            elastic_distance_curve(x.T.copy(), y.T.copy(), int(closed))[0] for x, y in zip(a, b, strict=True)
        ]
        middle = time.process_time()
        ours = manifold.distance(a[:, : 100 - closed], b[:, : 100 - closed], on="curve", closed=closed)
        seconds = time.process_time() - middle
        ratios = ours / np.array(theirs)
        print(
            f"| {'Closed' if closed else 'Open'} "
            f"| {ratios.min():.3f}, {np.median(ratios):.3f}, {ratios.max():.3f} "
            f"| {np.sum(ratios > 1.02)} of {len(a)} "
            f"| {1e3 * seconds / len(a):.2f} | {(middle - start) / seconds:.0f} |",
            flush=True,
        )


def search(folder: Path) -> None:
    (images,) = load(folder / "brodatz.h5", "images")
    signals = np.random.default_rng(0).normal(size=(1_002_000, 5, 12))
    wishart = signals @ signals.mT
    upper, lower = (
        features.regions(images, crop=(top, 0, 320, 640), windows=count).matrices
        for top, count in ((0, 83_334), (320, 167))
    )
    print(
        "| Points | Hash | Build, s | File over data | Recall at 1 | ms a query | Exact | Speed |\n"
        + "|---" * 8
        + "|"
    )
    for name, points, queries in (("Brodatz", upper, lower), ("Wishart", wishart[2000:], wishart[:2000])):
        for kind in ("quantised", "sign"):
            with tempfile.TemporaryDirectory() as work:
                start = time.process_time()
                path = manifold.index(points, Path(work, "index.h5"), on="spd", hash=kind)
                built = time.process_time() - start
                found = infogeo.run("manifold search", path, queries, recall=300)
                hashed, exact = found["seconds_per_query"], found["exact_seconds_per_query"]
                print(
                    f"| {name} | {kind} | {built:.0f} | {path.stat().st_size / points.nbytes:.2f} "
                    f"| {found['recall']:.3f} "
                    f"| {1e3 * hashed:.2f} | {1e3 * exact:.0f} | {exact / hashed:.0f} |",
                    flush=True,
                )


def textures(folder: Path) -> None:
    (images,) = load(folder / "brodatz.h5", "images")
    train, test = (
        features.regions(images, crop=(top, 0, 320, 640), tile=320, windows=100, seed=top) for top in (0, 320)
    )
    print("| Search | Windows, of 2,400 | Quadrants, of 24 |\n|---|---|---|")
    for name, found in (
        ("Exact", manifold.nearest(test.matrices, train.matrices, on="spd")),
        ("Hashed", manifold.search(manifold.index(train.matrices, on="spd"), test.matrices)),
    ):
        labels = train.image[found.indices[:, 0]]
        votes = manifold.vote(labels, test.tile)
        print(f"| {name} | {np.sum(labels == test.image)} | {np.sum(votes.labels == votes.groups // 2)} |")


def domains(folder: Path) -> None:
    names = ("caltech", "amazon", "webcam", "dslr")
    sets = [load(folder / "office_caltech_surf.h5", f"{name}/features", f"{name}/labels") for name in names]
    print("| Method | No target labels | 3 of each class |\n|---|---|---|")
    for method in ("none", "sampled", "kernel"):
        rng, scores = np.random.default_rng(0), []
        for (source, labels), (target, truth) in permutations(sets, 2):
            classify = partial(adapt.classify, source, labels, method=method, scaling="histogram")
            shown = np.concatenate([rng.choice(np.flatnonzero(truth == c), 3, False) for c in range(10)])
            rest = np.setdiff1d(np.arange(len(truth)), shown)
            helped = classify(target[rest], examples=target[shown], example_labels=truth[shown])
            scores.append([np.mean(classify(target) == truth), np.mean(helped == truth[rest])])
        print("| {} | {:.1%} | {:.1%} |".format(method, *np.mean(scores, axis=0)), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    tasks = parser.add_subparsers(dest="task", required=True)
    tasks.add_parser("speed", help="pairwise distances beside geomstats")
    with_data = {"elastic": elastic, "search": search, "textures": textures, "domains": domains}
    for name in with_data:
        tasks.add_parser(name).add_argument(
            "folder", type=Path, help="the data that docs/performance.md describes"
        )
    arguments = parser.parse_args()
    if arguments.task == "speed":
        compare(distance_cases())
    else:
        with_data[arguments.task](arguments.folder)


if __name__ == "__main__":
    main()
