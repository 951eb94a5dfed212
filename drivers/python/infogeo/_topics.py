"""Topic models as scikit-learn transformers."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, TypeVar

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, check_non_negative

from infogeo import _ranks
from infogeo._columns import annotated
from infogeo._commands import IN_MEMORY, Call, Path, Result, read
from infogeo._corpora import counts_in
from infogeo._errors import InputError, warn
from infogeo._estimator import Estimator
from infogeo._texts import TEXT_SETTINGS, Documents, documents_in, imported, seed_lists, text_settings_in
from infogeo._values import Corpus, File, columns_of, is_path, words_of

Self = TypeVar("Self", bound="TopicModel")

_FITTED = """

    X is a list of texts or of token lists (or a Series, an array or a generator of them); a matrix of counts,
    (documents, words), sparse or dense; or the path of a corpus file, which SVI streams. A parameter that is
    None has the command line's default. `verbose` shows progress.

    The Other Parameters say how `fit` turns texts into words, and `stop_words` may also be a list. The fitted
    model keeps its tokeniser. Tokens are taken as they are, and a missing text is an empty document.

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
        What the command prints with --json. After texts, its key "import" has what `corpus import` prints.
    """


def _rows_summing_to_one(rows: NDArray[Any]) -> NDArray[np.float64]:
    scaled: NDArray[np.float64] = rows / rows.sum(axis=1, keepdims=True, dtype=np.float64)
    return scaled


class TopicModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):  # type: ignore[misc]
    _names_dataset = "vocabulary"
    _flags: ClassVar[Mapping[str, str]] = {"topics": "n_components"}
    _of_import = TEXT_SETTINGS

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

    def _settings(self) -> dict[str, object]:
        settings = super()._settings()
        if "seed_words" in settings:
            settings["seed_words"] = seed_lists(settings["seed_words"])
        return settings

    def _text_settings(self) -> dict[str, object]:
        values = {name: getattr(self, name) for name in TEXT_SETTINGS}
        return {name: value for name, value in values.items() if value is not None and value is not False}

    @classmethod
    def _parameters_in(cls, model: File, contents: Result) -> dict[str, Any]:
        # Any rank may load a model by itself.
        report, *_ = _ranks.local_session().run("info", Call("info", {"file": model}).options)
        corpus = json.loads(report).get("corpus", {})
        parameters = super()._parameters_in(model, contents) | text_settings_in(corpus)
        if (cells := contents.arrays.get("seeds/cells")) is not None:
            topics, words = cells[:, 0], contents["vocabulary"][cells[:, 1]]
            parameters["seed_words"] = [words[topics == topic].tolist() for topic in range(topics.max() + 1)]
        return parameters

    def _import(self, documents: Documents, **settings: object) -> Result:
        return imported(documents, {"threads": self.threads, "quiet": not self.verbose, **settings})

    def _import_for_model(self, documents: Documents, **settings: object) -> Result:
        if not self._columns:
            raise InputError(
                "the model does not know its words, so it cannot read texts\n"
                "Fit it on texts, or give its fit a vocabulary."
            )
        return self._import(documents, like=self._model, **settings)

    def _counts(self, X: Any, *, first: bool = False, vocabulary: Iterable[object] | None = None) -> object:
        if is_path(X) or isinstance(X, File):
            return X
        X = self._validated(X, first, accept_sparse="csr")
        check_non_negative(X, type(self).__name__)
        if vocabulary is None:
            vocabulary = getattr(self, "feature_names_in_", None) if first else self.vocabulary_
        return Corpus(X, vocabulary)

    def _corpus(self, X: Any, label: str = "texts") -> object:
        """X with the fitted model's words."""
        X = documents_in(X, label)
        return self._import_for_model(X).files["output"] if isinstance(X, Documents) else self._counts(X)

    def _import_for_training(self, documents: Documents, first: bool, words: list[str] | None) -> Result:
        if first:
            return self._import(documents, vocabulary=words, **self._text_settings())
        if words is not None and words != list(self.vocabulary_):
            raise InputError("the vocabulary differs from the model's\nLeave it out to take new words in.")
        self.__dict__.pop("feature_names_in_", None)
        room = None if self.max_terms is None else self.max_terms - len(self.vocabulary_)
        if words or (room is not None and room <= 0):
            return self._import_for_model(documents)
        pruning = {name: getattr(self, name) for name in ("min_length", "min_documents", "max_share")}
        return self._import_for_model(documents, new_words=True, max_terms=room, **pruning)

    def _validation(self, held: Any, corpus: Any) -> object:
        held = documents_in(held, "validation")
        if isinstance(held, Documents):
            like = annotated(corpus, {}) if isinstance(corpus, Corpus) else corpus
            return self._import(held, like=like).files["output"]
        if is_path(corpus) or is_path(held) or isinstance(held, File) or columns_of(held):
            return held
        return Corpus(held, corpus.vocabulary if isinstance(corpus, Corpus) else read(corpus)["vocabulary"])

    def _fit(self, X: Any, vocabulary: Any, job: dict[str, Any], stream: Mapping[str, object]) -> object:
        """Returns X, or the corpus that its texts have become."""
        first = stream.get("from") is None
        words = None if vocabulary is None else words_of(vocabulary)
        X = documents_in(X)
        with self._fitting(afresh=first):
            made, label = None, "X"
            if isinstance(X, Documents):
                made, label = self._import_for_training(X, first, words), X.label
                X = made.files["output"]
            elif not self.__sklearn_is_fitted__() and (unused := self._text_settings()):
                warn(f"X is counted already, so these have no effect: {', '.join(unused)}")
            corpus = self._counts(X, first=first, vocabulary=words)
            if job.get("validation") is not None:
                job["validation"] = self._validation(job["validation"], corpus)
            self._train({"corpus": corpus, **stream}, {"corpus": label, "from": "model"}, job)
            if made:
                self.report_["import"] = made.report
            self.__dict__.pop("_before_unfinished_part", None)
        return X

    def fit(
        self: Self, X: Any, y: object = None, *, vocabulary: Iterable[object] | None = None, **job: Any
    ) -> Self:
        """Fit from the start. `vocabulary` names a matrix's columns; for texts, it lists the words to keep.

        `job` may have output (a path for checkpoints), resume, overwrite, steps, time_limit,
        checkpoint_every, checkpoint_steps and validation (held-out documents).
        """
        self._fit(X, vocabulary, job, {})
        return self

    def fit_transform(self, X: Any, y: object = None, **job: Any) -> NDArray[np.float32]:
        """`fit` and then `transform`. Texts are read once, so a generator will do."""
        return self._proportions(self._fit(X, job.pop("vocabulary", None), job, {}))

    def partial_fit(
        self: Self, X: Any, y: object = None, *, vocabulary: Iterable[object] | None = None, **job: Any
    ) -> Self:
        """Go on with the updates, for one pass over the next part of a stream. This is --online.

        `job` is as for `fit`, and may have total_documents, the length of the whole stream.
        Texts add their new words to the model, unless there is a `vocabulary`.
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
        return self._proportions(X, inference)

    def _proportions(self, X: Any, inference: str | None = None) -> NDArray[np.float32]:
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
        unseen = None if heldout is None else self._corpus(heldout, "heldout")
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

    def count_words(self, X: Any) -> Any:
        """How often each document has each word of `vocabulary_`, as a SciPy sparse array."""
        check_is_fitted(self)
        corpus: Any = self._corpus(X)
        return (
            scipy.sparse.csr_array(corpus.counts) if isinstance(corpus, Corpus) else counts_in(read(corpus))
        )

    def word_distributions(self) -> NDArray[np.float64]:
        """(topics, words): each topic's probability of each word of `vocabulary_`."""
        check_is_fitted(self)
        return _rows_summing_to_one(self.components_)

    def to_pyldavis(self, X: Any) -> dict[str, Any]:
        """The arguments of `pyLDAvis.prepare`, for the documents X and the topics in use, in our order."""
        check_is_fitted(self)
        X = documents_in(X)
        if isinstance(X, Documents):
            X = self._import_for_model(X).files["output"]
        proportions, counts = self._proportions(X), self.count_words(X)
        return {
            "topic_term_dists": self.word_distributions()[self.in_use_],
            "doc_topic_dists": _rows_summing_to_one(proportions[:, self.in_use_]),
            "doc_lengths": counts.sum(axis=1),
            "vocab": list(self.vocabulary_),
            "term_frequency": counts.sum(axis=0),
            "sort_topics": False,
            "start_index": 0,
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
        seed_words: Path | Sequence[Iterable[str]] | None = None,
        seed_strength: float | None = None,
        language: str | None = None,
        tokens: str | None = None,
        stem: str | None = None,
        phrases: bool = False,
        phrase_threshold: float | None = None,
        stop_words: Path | Iterable[str] | None = None,
        min_length: int | None = None,
        min_documents: int | None = None,
        max_share: float | None = None,
        max_terms: int | None = None,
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
        language: str | None = None,
        tokens: str | None = None,
        stem: str | None = None,
        phrases: bool = False,
        phrase_threshold: float | None = None,
        stop_words: Path | Iterable[str] | None = None,
        min_length: int | None = None,
        min_documents: int | None = None,
        max_share: float | None = None,
        max_terms: int | None = None,
        random_state: Any = None,
        device: str | None = None,
        threads: int | None = None,
        collective: str | None = None,
        verbose: bool = False,
    ) -> None:
        self._keep(locals())
