"""A topic study on DataFrames: choose the number of topics, keep the stable ones, and measure what differs.

The documents, `data`, may be:

- a DataFrame, whose column `text` holds strings or token lists (several columns of strings are joined);
- a Series or a list of strings or token lists;
- a matrix of counts, (documents, words);
- the path of a corpus file.

`covariates` and `by` may each name one or more columns of that DataFrame or corpus file. They may also be the
values themselves, with a row for each document: a Series, a DataFrame or an array. A categorical is always
groups, and NaN, NaT and None are missing. pandas is imported at the first call.
"""

import contextlib
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from infogeo import _ranks
from infogeo._columns import Covariates, annotated, cells_of, column_of, load_pandas, texts_of
from infogeo._commands import Call, Path, read, save, takes_settings_of
from infogeo._errors import Error, InputError
from infogeo._texts import TEXT_SETTINGS, Documents, documents_in, imported, seed_lists
from infogeo._topics import HDP, LDA, TopicModel
from infogeo._values import Corpus, File, Texts, is_path

__all__ = ["Study", "effects", "sweep"]

_EFFECTS = ["topic", "term", "estimate", "lower", "upper"]
_PREVALENCE = ["topic", "column", "value", "position", "documents", "estimate", "lower", "upper"]
_LONGEST_TITLE = 256  # in characters, of up to four bytes


@dataclass(frozen=True)
class _ColumnTypes:
    """What a DataFrame knew of the columns, which a corpus keeps as text."""

    kinds: Mapping[str, str]
    with_fractions: set[str]
    index: Any = None

    def settings(self, by: list[str], kinds: Mapping[str, str] | None) -> dict[str, object]:
        known = {name: self.kinds[name] for name in by if name in self.kinds} | dict(kinds or {})
        return {
            "by": Texts(by) if by else None,
            "as": Texts([f"{name}={kind}" for name, kind in known.items()]) if known else None,
            "decimal": "point" if self.with_fractions & set(by) else None,
        }


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """What `sweep` finds."""

    n_topics: int
    """The number of topics that was chosen."""
    model: LDA
    """The consensus of that number's runs."""
    scores: Any
    """A DataFrame with a row for each number of topics: its held-out score and error, coherence and more."""
    topics: Any
    """A DataFrame with a row for each topic: share, stable, similarity, recurrence and words."""
    report: str
    """The HTML page."""
    summary: dict[str, Any]
    """What the command prints with --json."""
    corpus: Any
    """The counted documents with their covariates, which any estimator or command takes."""
    _types: _ColumnTypes = field(kw_only=True)

    def __repr__(self) -> str:
        return f"<Study of {self.n_topics} topics, {self.topics['stable'].sum()} of them stable>"

    def save_report(self, path: Path, *, overwrite: bool = False) -> None:
        """Write the HTML page."""
        save(File(np.frombuffer(self.report.encode(), dtype=np.uint8)), "report", path, overwrite)


@contextlib.contextmanager
def _private_folder() -> Iterator[str]:
    """All ranks get the same one. Nodes seldom share /tmp, so for several it is in the working folder."""
    session = _ranks.session()
    place = None if session.size == 1 else os.curdir
    with contextlib.ExitStack() as stack:
        folder = ""
        if session.rank == 0:
            with contextlib.suppress(OSError):
                folder = stack.enter_context(tempfile.TemporaryDirectory(prefix=".infogeo-", dir=place))
        if not (folder := session.broadcast(folder)):
            raise Error("cannot make a temporary folder for the runs\nGive output, a folder to keep them in.")
        yield folder


def _notes_of(data: Any, title: str | None) -> dict[str, list[str]]:
    """What the report calls the documents: by the data's index, unless it only counts them, and a title."""
    pandas = load_pandas()
    notes = {}
    if isinstance(data, pandas.Series | pandas.DataFrame) and not data.index.equals(
        pandas.RangeIndex(len(data))
    ):
        notes["id"] = [cell[:_LONGEST_TITLE] for cell in cells_of(data.index)]
    if title is not None:
        if not isinstance(data, pandas.DataFrame):
            raise InputError("title names a column, but data is no DataFrame")
        notes["title"] = [cell[:_LONGEST_TITLE] for cell in cells_of(column_of(data, title))]
    return notes


def _documents_of(data: Any, text: Any, names: list[str]) -> Any:
    """A DataFrame of counts may hold its covariates too, and those are no words."""
    documents = texts_of(data, text)
    if isinstance(documents, load_pandas().DataFrame) and names:
        raise InputError(
            f"data has only numbers, so {names[0]!r} would count as a word\n"
            "Give the counts as data, and that column apart."
        )
    return documents_in(documents, "data")


def _topic_table(model: LDA, stability: list[dict[str, Any]]) -> Any:
    pandas = load_pandas()
    shown = pandas.DataFrame(Call("topics show", {"model": model}).run()["topics"]).set_index("topic")
    table = pandas.DataFrame(stability).set_index("topic")[["stable", "similarity", "recurrence"]]
    table.insert(0, "share", shown["share"])
    return table.assign(words=shown["words"].str.join(", "))


def _study_in(folder: Path, summary: dict[str, Any], corpus: object, types: _ColumnTypes) -> Study:
    model = LDA.load(os.path.join(folder, "consensus.h5"))
    model.report_ = summary
    with open(os.path.join(folder, "report.html"), encoding="utf-8", newline="") as page:
        report = page.read()
    scores = load_pandas().DataFrame(summary["points"]).set_index("topics").astype(float)
    topics = _topic_table(model, summary["stability"])  # collective, so every rank has read the folder
    return Study(summary["topics"], model, scores, topics, report, summary, corpus, _types=types)


@takes_settings_of("topics sweep", "topics", "by", "as", "output", "snippets")
def sweep(
    data: Any,
    topics: int | Iterable[int] | None = None,
    *,
    text: str | Sequence[str] | None = None,
    covariates: Any = None,
    by: Any = None,
    kinds: Mapping[str, str] | None = None,
    title: str | None = None,
    snippets: bool = False,
    vocabulary: Iterable[object] | None = None,
    output: Path | None = None,
    **settings: Any,
) -> Study:
    """Train several seeds for each number of `topics`, choose one number, and pool its runs into one model.

    `help(infogeo.topics)` says what `data`, `text`, `covariates` and `by` may be. The study keeps the
    covariates for `effects`. Its report shows the effects of `by`, calls documents by the column `title`, and
    quotes them if `snippets` is true. `kinds` is as for `effects`, and `vocabulary` as for `LDA.fit`.

    Texts take LDA's settings for them too, such as `language`, `stem` and `min_documents`. With `output`, a
    folder, the runs are kept, and `resume=True` goes on from them.
    """
    of_texts = {name: value for name in TEXT_SETTINGS if (value := settings.pop(name, None)) is not None}
    if output is None and any(settings.get(name) not in (None, False) for name in ("resume", "time_limit")):
        raise InputError("resume and time_limit need output, a folder for the runs")
    if settings.get("seed_words") is not None:
        settings["seed_words"] = seed_lists(settings["seed_words"])
    if isinstance(topics, Iterable) and not isinstance(topics, str):
        topics = ",".join(map(str, topics))  # type: ignore[assignment]
    columns = Covariates(data, covariates)
    by_names = columns.take(by, "by")
    types = _ColumnTypes(columns.kinds(), columns.with_fractions(), columns.index)
    settings = (
        {"topics": topics, "snippets": snippets}
        | types.settings(by_names, kinds)
        | {name: value for name, value in settings.items() if value is not None}
    )
    Call("topics sweep", settings)  # refuses an unknown setting before the texts are read

    corpus = _documents_of(data, text, columns.of_data)
    if isinstance(corpus, Documents):
        place = {name: settings.get(name) for name in ("threads", "quiet")}
        corpus = imported(corpus, of_texts | place | {"snippets": snippets, "vocabulary": vocabulary})
        corpus = corpus.files["output"]
    elif of_texts:
        raise InputError(f"data is counted already, so {next(iter(of_texts))} does not go with it")
    elif not (is_path(corpus) or isinstance(corpus, File)):
        corpus = annotated(Corpus(corpus, vocabulary), {})
    elif vocabulary is not None:
        raise InputError("a corpus file has its own vocabulary")
    if (notes := _notes_of(data, title)) or columns.columns:
        corpus = annotated(corpus, columns.cells(), **notes)

    with _private_folder() if output is None else contextlib.nullcontext(output) as folder:
        given = settings | {"corpus": corpus, "output": folder}
        summary = Call("topics sweep", given, {"corpus": "data"}).run().report
        if not summary["complete"]:
            raise Error(f"the sweep in {folder} stopped early\nresume=True goes on.")
        if output is None:
            del summary["consensus"], summary["report"]
        return _study_in(folder, summary, corpus, types)


@takes_settings_of("topics effects", "by", "as")
def effects(
    model: Study | TopicModel | Path,
    data: Any = None,
    by: Any = None,
    *,
    text: str | Sequence[str] | None = None,
    covariates: Any = None,
    kinds: Mapping[str, str] | None = None,
    return_prevalence: bool = False,
    **settings: Any,
) -> Any:
    """How each topic's prevalence differs `by` group, number or date: a DataFrame of topic, term, estimate,
    and the lower and upper ends of its 95% interval. Several columns are adjusted for each other.

    `model` is a fitted estimator, a model file, or a Study, whose own documents are the default `data`.
    `help(infogeo.topics)` says what the others may be; `by` defaults to all `covariates`. `kinds` overrides
    what a column seems to be, as in {"year": "groups"}, or "number" or "date".

    With `return_prevalence`, a second DataFrame has the topics' mean proportions by group, period or bin.
    The tables' `attrs` count the documents that were used, and those left out as empty or missing.
    """
    pandas = load_pandas()
    types = _ColumnTypes({}, set())
    if isinstance(model, Study):
        if data is None:
            data, types = model.corpus, model._types
        model = model.model
    elif not isinstance(model, TopicModel):
        model = (HDP if read(model).report.get("model") == "hdp" else LDA).load(model)
    if data is None:
        raise InputError("effects needs data, the documents, unless model is a Study")
    columns = Covariates(data, covariates, types.index)
    if not (names := columns.take(by, "by") or columns.named):
        raise InputError("effects needs by: the name of a column, or its values")
    kept = {name: kind for name, kind in types.kinds.items() if name not in columns.columns}
    types = _ColumnTypes(kept | columns.kinds(), types.with_fractions | columns.with_fractions())

    corpus = model._corpus(_documents_of(data, text, columns.of_data))
    if columns.columns:
        corpus = annotated(corpus, columns.cells())
    given = types.settings(names, kinds) | {
        name: value for name, value in settings.items() if value is not None
    }
    found = model._call(
        "topics effects", given | {"model": model, "corpus": corpus}, {"corpus": "data", "as": "kinds"}
    ).run()
    tables = (
        pandas.DataFrame(found["effects"], columns=_EFFECTS),
        pandas.DataFrame(found["prevalence"], columns=_PREVALENCE),
    )
    for table in tables:
        table.attrs = {name: found[name] for name in ("documents", "empty_documents", "missing_documents")}
    return tables if return_prevalence else tables[0]
