"""Topic models as scikit-learn transformers."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, check_non_negative

from infogeo._commands import IN_MEMORY, Result
from infogeo._estimator import Estimator
from infogeo._values import Corpus, columns_of, is_path, words_of

Self = TypeVar("Self", bound="TopicModel")

_FITTED = """

    X is a matrix of counts, (documents, words), sparse or dense; or the path of a corpus file, which SVI
    streams. A parameter that is None has the command line's default. `verbose` shows progress.

    Attributes
    ----------
    components_ : (topics, words)
        Each topic's Dirichlet parameters. Scaled to sum to 1, a row is its distribution of words.
    alpha_ : (topics,)
        The documents' prior.
    in_use_ : (topics,)
        False for the topics that an HDP leaves unused.
    vocabulary_ : (words,)
    trace_ : (updates, 4)
        Update or sweep, documents so far, step size, and the batch's log likelihood per token.
    report_ : dict
        What the command prints with --json.
    """


class TopicModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):  # type: ignore[misc]
    _names_dataset = "vocabulary"
    _flags: ClassVar[Mapping[str, str]] = {"topics": "n_components"}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _take_attributes(self, contents: Result) -> None:
        self.components_ = contents["lambda"]
        self.alpha_ = contents["alpha"]
        self.in_use_ = contents.arrays.get("in_use", np.ones(len(self.alpha_))) != 0
        self.vocabulary_ = contents["vocabulary"]
        self._n_features_out, self.n_features_in_ = self.components_.shape

    def _corpus(self, X: Any, *, first: bool = False, vocabulary: Iterable[object] | None = None) -> object:
        if is_path(X):
            return X
        X = self._validated(X, first, accept_sparse="csr")
        check_non_negative(X, type(self).__name__)
        if vocabulary is None:
            vocabulary = getattr(self, "feature_names_in_", None) if first else self.vocabulary_
        return Corpus(X, vocabulary)

    def _fit(self, X: Any, vocabulary: Any, job: dict[str, Any], stream: Mapping[str, object]) -> None:
        first = stream.get("from") is None
        with self._fitting(afresh=first):
            corpus = self._corpus(
                X, first=first, vocabulary=None if vocabulary is None else words_of(vocabulary)
            )
            held = job.get("validation")
            if isinstance(corpus, Corpus) and not (held is None or is_path(held) or columns_of(held)):
                job["validation"] = Corpus(held, corpus.vocabulary)
            self._train({"corpus": corpus, **stream}, {"corpus": "X", "from": "model"}, job)
            self.__dict__.pop("_before_unfinished_part", None)

    def fit(
        self: Self, X: Any, y: object = None, *, vocabulary: Iterable[object] | None = None, **job: Any
    ) -> Self:
        """Fit from the start. `vocabulary` names X's columns, for `top_words` and the command line.

        `job` may have output (a path for checkpoints), resume, overwrite, steps, time_limit,
        checkpoint_every, checkpoint_steps and validation (held-out documents).
        """
        self._fit(X, vocabulary, job, {})
        return self

    def partial_fit(
        self: Self, X: Any, y: object = None, *, vocabulary: Iterable[object] | None = None, **job: Any
    ) -> Self:
        """Go on with the updates, for one pass over the next part of a stream. This is --online.

        `job` is as for `fit`, and may have total_documents, the length of the whole stream.
        """
        earlier = self._model if self.__sklearn_is_fitted__() else None
        if job.get("resume"):
            earlier = getattr(self, "_before_unfinished_part", earlier)
        stream = {"method": "svi", "sweeps": None, "epochs": 1, "online": True, "allow_seen": True}
        self._fit(X, vocabulary, job, stream | {"from": earlier} | ({"start": None} if earlier else {}))
        if not self.report_["complete"]:
            self._before_unfinished_part = earlier
        return self

    def transform(self, X: Any, *, inference: str | None = None) -> NDArray[np.float32]:
        """Each document's topic proportions, which sum to 1. `inference` may be "mean-field"."""
        check_is_fitted(self)
        settings = {
            "model": self._model,
            "corpus": self._corpus(X),
            "output": IN_MEMORY,
            "inference": inference,
        }
        proportions: NDArray[np.float32] = self._call("topics infer", settings, {"corpus": "X"}).run()[
            "result"
        ]
        return proportions

    def score(
        self,
        X: Any,
        y: object = None,
        *,
        heldout: Any = None,
        split_seed: int = 0,
        inference: str | None = None,
    ) -> float:
        """Log likelihood per held-out word, in nats; higher is better.

        Half of each document's words predict the other half. Given `heldout`, X predicts that, row for row.
        """
        check_is_fitted(self)
        unseen = None if heldout is None else self._corpus(heldout)
        settings = {
            "model": self._model,
            "test": self._corpus(X),
            "heldout": unseen,
            "split_seed": split_seed,
            "inference": inference,
            "allow_seen": True,  # scikit-learn scores training data too
        }
        return float(self._call("topics eval", settings, {"test": "X"}).run()["heldout_log_likelihood"])

    def perplexity(self, X: Any) -> float:
        """exp(-score); lower is better."""
        return math.exp(-self.score(X))

    def top_words(self, count: int = 10, vocabulary: Iterable[object] | None = None) -> dict[int, list[str]]:
        """The most probable words of each topic in use, the largest topic first.

        `vocabulary` names the columns, if `fit` had no names for them.
        """
        check_is_fitted(self)
        topics = self._call("topics show", {"model": self._model, "top": count}, {"top": "count"}).run()[
            "topics"
        ]
        names = dict(
            zip(
                self.vocabulary_,
                words_of(self.vocabulary_ if vocabulary is None else vocabulary),
                strict=True,
            )
        )
        return {
            each["topic"]: [names[word] for word in each["words"]]
            for each in sorted(topics, key=lambda each: -each["share"])
            if each["in_use"]
        }


class LDA(TopicModel):
    __doc__ = "Latent Dirichlet allocation, as `infogeo lda train`." + _FITTED
    _command = "lda train"
    _kind: ClassVar[Mapping[str, str]] = {"format": "infogeo-topic-model", "model": "lda"}

    def __init__(
        self,
        n_components: int | None = None,
        *,
        alpha: float | None = None,
        eta: float | None = None,
        learn_alpha: bool | None = None,
        learn_eta: bool | None = None,
        method: str | None = None,
        sweeps: int | None = None,
        start: str | None = None,
        batch: int | None = None,
        epochs: int | None = None,
        kappa: float | None = None,
        tau: float | None = None,
        full_batch: bool = False,
        word_weights: str | None = None,
        doc_tolerance: float | None = None,
        doc_iterations: int | None = None,
        validate_every: int | None = None,
        patience: int | None = None,
        min_gain: float | None = None,
        resident: str | None = None,
        random_state: Any = None,
        device: str | None = None,
        threads: int | None = None,
        collective: str | None = None,
        verbose: bool = False,
    ) -> None:
        self._keep(locals())


class HDP(TopicModel):
    __doc__ = (
        "The hierarchical Dirichlet process, which chooses how many topics to use, as `infogeo hdp train`."
        + _FITTED
    )
    _command = "hdp train"
    _kind: ClassVar[Mapping[str, str]] = {"format": "infogeo-topic-model", "model": "hdp"}

    def __init__(
        self,
        n_components: int | None = None,
        *,
        doc_topics: int | None = None,
        alpha: float | None = None,
        omega: float | None = None,
        eta: float | None = None,
        no_merges: bool = False,
        method: str | None = None,
        sweeps: int | None = None,
        start: str | None = None,
        batch: int | None = None,
        epochs: int | None = None,
        kappa: float | None = None,
        tau: float | None = None,
        full_batch: bool = False,
        word_weights: str | None = None,
        doc_tolerance: float | None = None,
        doc_iterations: int | None = None,
        validate_every: int | None = None,
        patience: int | None = None,
        min_gain: float | None = None,
        resident: str | None = None,
        random_state: Any = None,
        device: str | None = None,
        threads: int | None = None,
        collective: str | None = None,
        verbose: bool = False,
    ) -> None:
        self._keep(locals())
