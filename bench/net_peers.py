"""The peers of bench/net.py: PyTorch's Adam, and BLAS's SYRK."""

import ctypes
import math
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from net_data import idx_path, read_idx
from scipy.linalg.blas import ssyrk


class Adam:
    """Trains 784-256-128-10 with batches of 128 and a cosine decay."""

    def __init__(self, folder: Path) -> None:
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)  # without it, dead units slow Adam down
        self.images, self.labels = {}, {}
        for part in ("train", "t10k"):
            self.images[part] = torch.tensor(read_idx(idx_path(folder, part, "images"))).flatten(1) / 255
            self.labels[part] = torch.tensor(read_idx(idx_path(folder, part, "labels"))).long()

    def race(self, rate: float, epochs: int, seed: int, target: float) -> tuple[int, float, float]:
        """Epochs, CPU seconds of training and test accuracy, after the first epoch on target or the last."""
        torch.manual_seed(seed)
        nn = torch.nn
        model = nn.Sequential(
            nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, 10)
        )
        optimizer = torch.optim.Adam(model.parameters(), rate, fused=True)
        images, labels = self.images["train"], self.labels["train"]
        done, seconds, accuracy = 0, 0.0, 0.0
        while done < epochs and accuracy < target:
            start = time.process_time()
            batches = torch.randperm(len(images)).split(128)
            for k, rows in enumerate(batches):
                optimizer.param_groups[0]["lr"] = (
                    rate * math.cos(math.pi / 2 * (done + k / len(batches)) / epochs) ** 2
                )
                optimizer.zero_grad()
                nn.functional.cross_entropy(model(images.index_select(0, rows)), labels[rows]).backward()
                optimizer.step()
            seconds += time.process_time() - start
            done += 1
            with torch.no_grad():
                accuracy = float(
                    (model(self.images["t10k"]).argmax(1) == self.labels["t10k"]).double().mean()
                )
        return done, seconds, accuracy


def syrk_rate(width: int, rows: int, calls: int) -> float:
    """Flops a second of the faster of two OpenBLAS builds: the system's and SciPy's."""
    values = np.random.default_rng(0).random((rows, width), np.float32)
    out = np.zeros((width, width), np.float32)
    row_major, lower, transposed = 101, 122, 112
    system = ctypes.CDLL("libopenblas.so.0").cblas_ssyrk
    a, c = (ctypes.c_void_p(array.ctypes.data) for array in (values, out))
    one, zero = ctypes.c_float(1), ctypes.c_float(0)

    def seconds(call: Callable[[], object]) -> float:
        call()
        start = time.perf_counter()
        for _ in range(calls):
            call()
        return (time.perf_counter() - start) / calls

    fastest = min(
        seconds(lambda: system(row_major, lower, transposed, width, rows, one, a, width, zero, c, width)),
        seconds(lambda: ssyrk(1, values.T, c=out.T, overwrite_c=True)),
    )
    return rows * width * (width + 1) / fastest
