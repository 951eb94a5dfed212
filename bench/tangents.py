"""From the files of jobs/tangent-classifier.sh: the gain with 1,000 labels, and a picture of tangents."""

import argparse
from pathlib import Path

import infogeo
import numpy as np
from net_data import idx_path, read_idx
from PIL import Image
from scipy import stats


def few_labels(folder: Path, mnist: Path) -> None:
    """Each seed draws its own 100 examples of each class. The encoders have seen all, without labels."""
    images, labels = (read_idx(idx_path(mnist, "train", kind)) for kind in ("images", "labels"))
    job = {f"test_{kind}": idx_path(mnist, "t10k", kind) for kind in ("images", "labels")}
    job["start_from"] = folder / "deep.h5"
    shallow = infogeo.ContractiveEncoder.load(folder / "shallow.h5")
    errors = []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        rows = np.concatenate(
            [rng.choice(np.flatnonzero(labels == k), 100, replace=False) for k in range(10)]
        )
        x, y = images[rows], labels[rows]
        network = infogeo.Network(optimizer="adam", rate=0.003, epochs=60, random_state=seed)
        plain = network.fit(x, y, **job).report_["test_accuracy"]
        network.set_params(tangent_weight=100, tangent_step=0.5)
        network.fit(x, y, tangents=shallow.tangents(x, 20, iterations=1), **job)
        errors.append(100 - 100 * np.array([plain, network.report_["test_accuracy"]]))
        print(
            f"Seed {seed}: {errors[-1][0]:.2f}% without the penalty, {errors[-1][1]:.2f}% with it", flush=True
        )
    without, with_it = np.transpose(errors)
    margin = stats.t.ppf(0.975, 4) * stats.sem(without - with_it)
    gain = np.mean(without - with_it)
    print(f"Means: {without.mean():.2f}% and {with_it.mean():.2f}%; gain {gain:.2f} ± {margin:.2f}")


def draw(folder: Path, mnist: Path, picture: Path) -> None:
    digits = read_idx(idx_path(mnist, "t10k", "images"))[:4]
    tiles = [digits[:, None]]
    for name in ("deep.h5", "shallow.h5"):
        tangents = infogeo.ContractiveEncoder.load(folder / name).tangents(digits, 5, iterations=30)
        tiles.append(128 + 127 * tangents / np.abs(tangents).max(axis=(2, 3), keepdims=True))
    framed = np.pad(np.concatenate(tiles, axis=1), ((0, 0), (0, 0), (1, 1), (1, 1)), constant_values=255)
    sheet = np.vstack([np.hstack(row) for row in framed]).astype(np.uint8)
    Image.fromarray(sheet.repeat(2, axis=0).repeat(2, axis=1)).save(picture, optimize=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="that job's")
    parser.add_argument("mnist", type=Path)
    parser.add_argument("--picture", type=Path, help="draw this PNG file instead")
    given = parser.parse_args()
    if given.picture:
        draw(given.folder, given.mnist, given.picture)
    else:
        few_labels(given.folder, given.mnist)


if __name__ == "__main__":
    main()
