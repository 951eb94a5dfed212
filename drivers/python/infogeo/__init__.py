"""Machine learning with the Fisher metric, on one core or many GPUs.

Topic models   LDA, HDP, topics.sweep, topics.effects, load_corpus, save_corpus
Geometry       spd.logm, spd.distance, spd.mean, ...; manifold
Distributions  gaussian, simplex, family, metric, embedding
Patterns       features, functions, adapt
Search         minimize, Optimiser
Networks       Network, fisher, ContractiveEncoder, tangent_neighbours
Policies       policy
Mixtures       GaussianMixture, ICA
Anything else  run("corpus import", "articles.txt", output="corpus.h5"), read

Settings are the command line's flags with underscores. Under mpirun every rank makes the same calls with the
same data, takes its share of the work and gets the whole result; see use_ranks.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from infogeo import (
        adapt,
        embedding,
        family,
        features,
        functions,
        gaussian,
        manifold,
        metric,
        policy,
        simplex,
        spd,
        topics,
    )
    from infogeo._commands import IN_MEMORY, Result, read, run
    from infogeo._corpora import load_corpus, save_corpus
    from infogeo._errors import Error, InfogeoWarning, InputError
    from infogeo._fisher import fisher
    from infogeo._ica import ICA
    from infogeo._mixtures import GaussianMixture
    from infogeo._networks import Network
    from infogeo._ranks import rank, size, use_ranks
    from infogeo._search import Optimiser, SearchResult, minimize
    from infogeo._tangents import ContractiveEncoder, tangent_neighbours
    from infogeo._topics import HDP, LDA

    __version__: str

__all__ = [
    "HDP",
    "ICA",
    "IN_MEMORY",
    "LDA",
    "ContractiveEncoder",
    "Error",
    "GaussianMixture",
    "InfogeoWarning",
    "InputError",
    "Network",
    "Optimiser",
    "Result",
    "SearchResult",
    "adapt",
    "embedding",
    "family",
    "features",
    "fisher",
    "functions",
    "gaussian",
    "load_corpus",
    "manifold",
    "metric",
    "minimize",
    "policy",
    "rank",
    "read",
    "run",
    "save_corpus",
    "simplex",
    "size",
    "spd",
    "tangent_neighbours",
    "topics",
    "use_ranks",
]

# Each is imported at first use: scikit-learn takes a second, and the `infogeo` command needs none of them.
_MODULES = (
    "_errors",
    "_ranks",
    "_commands",
    "_search",
    "_fisher",
    "_corpora",
    "_topics",
    "_networks",
    "_tangents",
    "_mixtures",
    "_ica",
)
_PUBLIC_MODULES = (
    "adapt",
    "embedding",
    "family",
    "features",
    "functions",
    "gaussian",
    "manifold",
    "metric",
    "policy",
    "simplex",
    "spd",
    "topics",
)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in _PUBLIC_MODULES:
            return importlib.import_module(f"infogeo.{name}")
        if name == "__version__":
            return importlib.import_module("infogeo._core").version()
        for module in _MODULES if name in __all__ else ():
            if found := getattr(importlib.import_module(f"infogeo.{module}"), name, None):
                globals()[name] = found
                return found
        raise AttributeError(f"module 'infogeo' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
