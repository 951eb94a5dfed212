"""Pictures for the manual, whose files change only when the drawing does."""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure


def save(figure: Figure, path: Path) -> None:
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "infogeo"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
