"""The polarization flow, and a geodesic of normal distributions in four coordinate systems."""

from pathlib import Path

import numpy as np
from figures import save
from infogeo import family, simplex
from matplotlib.figure import Figure

CORNERS = np.array([[0, 0], [1, 0], [0.5, 3**0.5 / 2]])


def polarization_flow() -> Figure:
    figure = Figure(figsize=(5.6, 4.6), layout="constrained")
    axes = figure.subplots()
    grid = np.array([(i, j, 30 - i - j) for i in range(31) for j in range(31 - i)]) / 30
    levels = axes.tricontourf(
        *(grid @ CORNERS).T,
        simplex.polarization(grid),
        [0, 0.3, 0.6, 0.8, 0.87, 0.91, 0.95, 1.0001],
        cmap="Blues",
        alpha=0.6,
    )
    figure.colorbar(levels, label="Polarization", format="%.2f", shrink=0.8)
    shares = np.linspace(0.05, 0.95, 8)
    starts = np.concatenate(
        [np.roll(np.c_[np.full(8, 0.9), shares / 10, (1 - shares) / 10], k, axis=1) for k in range(3)]
    )
    for path in simplex.flow("polarization", starts, 12, ascend=True, samples=120).path @ CORNERS:
        axes.plot(*path.T, color="black", linewidth=0.7)
        axes.annotate(
            "", path[7], path[6], arrowprops={"arrowstyle": "-|>", "color": "black", "linewidth": 0.5}
        )
    axes.plot(*((1 - np.eye(3)) / 2 @ CORNERS).T, "o", color="crimson")
    for corner, name, rise in zip(
        CORNERS, ["(1, 0, 0)", "(0, 1, 0)", "(0, 0, 1)"], [-0.06, -0.06, 0.02], strict=True
    ):
        axes.text(corner[0], corner[1] + rise, name, ha="center")
    axes.set(aspect="equal", xlim=(-0.1, 1.1), ylim=(-0.08, 0.93))
    axes.axis("off")
    return figure


def normal_geodesic() -> Figure:
    figure = Figure(figsize=(10, 2.9), layout="constrained")
    ends, times = np.array([[-1.0, 0.6], [2.0, 1.0]]), np.linspace(0, 1, 81)
    names = [("μ", "σ"), ("μ", "σ²"), ("θ₁ = μ / σ²", "θ₂ = -1 / (2 σ²)"), ("η₁ = μ", "η₂ = μ² + σ²")]
    panels = figure.subplots(1, 4)
    for alpha, label, style in [(0, "Fisher-Rao", "-"), (1, "exponential", "--"), (-1, "mixture", ":")]:
        path = np.array([family.geodesic("normal", ends[0], ends[1], time, alpha=alpha) for time in times])
        views = [
            path,
            path ** [1, 2],
            family.convert("normal", path),
            family.convert("normal", path, "expectation"),
        ]
        for axes, view, (x, y) in zip(panels, views, names, strict=True):
            axes.plot(*view.T, style, label=label if axes is panels[0] else None)
            axes.plot(*view[[0, -1]].T, "ko", markersize=4)
            axes.set(xlabel=x, ylabel=y)
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return figure


def draw(folder: Path) -> None:
    save(polarization_flow(), folder / "polarization.svg")
    save(normal_geodesic(), folder / "normal-geodesic.svg")
