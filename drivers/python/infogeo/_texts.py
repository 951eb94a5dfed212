"""Strings and lists of tokens, which `corpus import` counts in memory."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any

import numpy as np

from infogeo._commands import IN_MEMORY, Call, Result
from infogeo._errors import InputError
from infogeo._values import Texts, is_path, words_of

TEXT_SETTINGS = (
    "language",
    "tokens",
    "stem",
    "phrases",
    "phrase_threshold",
    "stop_words",
    "min_length",
    "min_documents",
    "max_share",
    "max_terms",
)
"""The settings of `corpus import` that say what a word is, and which words are kept."""

_BETWEEN_TOKENS = "\0"


@dataclass(frozen=True)
class Documents:
    texts: Texts
    label: str
    are_tokens: bool


def is_missing(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    if value is None or value is np.ma.masked or (pandas and (value is pandas.NA or value is pandas.NaT)):
        return True
    return isinstance(value, float | np.floating) and bool(np.isnan(value))


def encodable(text: str) -> str:
    """Half a surrogate pair has no UTF-8. It becomes U+FFFD, as it does in a JSON file."""
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError:
            return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text


def _text(value: object, label: str) -> str:
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            raise InputError(f"{label} is not valid UTF-8\nDecode it first.") from None
    if not isinstance(value, str):
        raise InputError(f"{label} is of type {type(value).__name__}, but a string is needed")
    return encodable(str(value))


def _is_list(value: object) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim > 0
    return isinstance(value, Sequence | Set) and not isinstance(value, str | bytes)


def _joined(tokens: Any, label: str) -> str:
    if not _is_list(tokens):
        raise InputError(
            f"{label} is of type {type(tokens).__name__}, but other documents are lists of tokens"
        )
    try:
        joined = _BETWEEN_TOKENS.join(tokens)
    except TypeError:
        joined = _BETWEEN_TOKENS.join(_text(token, f"{label}[{k}]") for k, token in enumerate(tokens))
    if joined.count(_BETWEEN_TOKENS) > max(len(tokens) - 1, 0):
        raise InputError(f"a token of {label} holds a NUL character")
    return encodable(joined)


def _is_empty(item: Any) -> bool:
    return is_missing(item) or ((isinstance(item, str | bytes) or _is_list(item)) and len(item) == 0)


def _is_number(text: object) -> bool:
    try:
        float(text)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return False
    return True


def _items_of(X: Any, label: str) -> Sequence[Any] | None:
    """X's rows, unless it is plain that they are no texts."""
    if is_path(X) or isinstance(X, bytes) or hasattr(X, "tocsr") or not hasattr(X, "__iter__"):
        return None
    if isinstance(X, Mapping | Set):
        raise InputError(f"{label} is a {type(X).__name__}, but the documents must come in a list")
    if hasattr(X, "columns"):
        first_row = np.asarray(X[:1], dtype="O").ravel()
        for name, cell in zip(X.columns, first_row, strict=False):
            if isinstance(cell, str) and not _is_number(cell):
                raise InputError(f"X is a table with text\nGive one column, as in X[{name!r}].")
        return None
    if isinstance(X, np.ndarray):
        if X.dtype.kind not in "USTO" or X.ndim not in (1, 2):
            return None
        if X.ndim == 2 and X.size > 0 and (not isinstance(X[0, 0], str | bytes) or _is_number(X[0, 0])):
            return None
        if X.ndim == 2 and X.shape[1] == 1:
            raise InputError(f"{label} has the shape {X.shape}\nFor a text in each row, give X.ravel().")
    elif hasattr(X, "__dlpack__"):
        return None
    if hasattr(X, "to_pylist"):  # Arrow, whose own items are wrapped
        X = X.to_pylist()
    return [list(item) if isinstance(item, Iterator) else item for item in X]


def documents_in(X: Any, label: str = "texts") -> Any:
    """Documents if X holds strings or lists of them, and otherwise X. A missing document is empty."""
    items = _items_of(X, label)
    if items is None:
        return X
    first = next((item for item in items if not _is_empty(item)), "")
    are_tokens = _is_list(first)
    if are_tokens:
        first = next(iter(first))
    has_text = isinstance(first, str | bytes) or any(isinstance(item, str) for item in items)
    if not has_text:
        return items if isinstance(X, Iterator) else X
    convert = _joined if are_tokens else _text
    texts = ["" if _is_empty(item) else convert(item, f"{label}[{k}]") for k, item in enumerate(items)]
    return Documents(Texts(texts), label, are_tokens)


def _words(words: Any, label: str) -> list[str]:
    if isinstance(words, str | bytes) or not isinstance(words, Iterable):
        raise InputError(f"{label} must be a list of words, not {words!r}")
    texts = [_text(word, f"{label}[{k}]") for k, word in enumerate(words)]
    if broken := [word for word in texts if "\n" in word]:
        raise InputError(f"the word {broken[0]!r} of {label} holds a line break")
    return sorted(texts) if isinstance(words, Set) else texts


def seed_lists(seed_words: Any) -> object:
    """The value of --seed-words for a path, or for a list of words for each topic."""
    if seed_words is None or is_path(seed_words):
        return seed_words
    if isinstance(seed_words, Mapping | Set) or not isinstance(seed_words, Iterable):
        raise InputError("seed_words must be a list with a list of words for each seeded topic")
    lists = ["\n".join(_words(words, f"seed_words[{k}]")) for k, words in enumerate(seed_words)]
    return Texts(lists) if any(lists) else None


def text_settings_in(corpus: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that a corpus with these attributes was tokenised by."""
    if corpus.get("counted"):
        return {}
    stored = {**corpus, "tokens": corpus.get("tokeniser")}
    settings = {name: stored[name] for name in TEXT_SETTINGS if stored.get(name) is not None}
    settings["phrases"] = bool(settings.get("phrases"))
    stop_words = settings.get("stop_words", "")
    if corpus.get("stop_word") and stop_words == "none":
        settings["stop_words"] = corpus["stop_word"].split("\n")
    elif stop_words.split("\n") == settings.get("language", "").split(",") and stop_words:
        del settings["stop_words"]  # the language's own, which is the default
    return settings


def imported(documents: Documents, settings: Mapping[str, Any]) -> Result:
    """`corpus import` with these settings. Its file "output" is the corpus."""
    settings = {**settings, "inputs": documents.texts, "output": IN_MEMORY}
    if documents.are_tokens:
        settings["format"] = "low"
    if settings.get("vocabulary") is not None:
        settings["vocabulary"] = Texts(words_of(settings["vocabulary"]))
    stop_words = settings.get("stop_words")
    if not (stop_words is None or is_path(stop_words)):
        listed = [word for word in _words(stop_words, "stop_words") if word]
        if documents.are_tokens and (spaced := [word for word in listed if " " in word]):
            raise InputError(f"the stop word {spaced[0]!r} holds a space\nRemove such tokens from the lists.")
        settings |= {"stop_words": "none", "stop_word": Texts(listed) if listed else None}
    return Call("corpus import", settings, {"inputs": documents.label, "like": "the model"}).run()
