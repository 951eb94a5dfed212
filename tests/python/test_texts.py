"""Topic models on strings and token lists, against the command line and against counts made here."""

import json
import os
import pickle
from collections import Counter
from pathlib import Path

import infogeo
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

THEMES = [
    ["Cats", "cat", "purring", "purrs", "kittens", "whiskers", "the", "New York", "naïve"],
    ["stocks", "Stock", "bonds", "falling", "falls", "market's", "and", "1987", "Straße"],
    ["planets", "orbit", "orbiting", "comets", "MOON", "stars", "of", "solar wind", "x"],
]


def token_lists(count=240, seed=0):
    rng = np.random.default_rng(seed)
    return [rng.choice(THEMES[row % 3], 15).tolist() for row in range(count)]


def sentences(count=240, seed=0):
    return [" ".join(tokens) for tokens in token_lists(count, seed)]


def write_jsonl(name, texts):
    Path(name).write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))


def lda(**settings):
    return infogeo.LDA(3, sweeps=20, **settings)


def counted(model, X):
    words = model.vocabulary_
    return [{words[k]: row[k] for k in np.flatnonzero(row)} for row in model.count_words(X).toarray()]


@pytest.mark.parametrize(
    ("kind", "command", "settings", "flags"),
    [
        (infogeo.LDA, "lda", {}, ""),
        (infogeo.LDA, "lda", {"stem": "english", "phrases": True}, "--stem english --phrases"),
        (infogeo.HDP, "hdp", {"stop_words": "none", "max_terms": 20}, "--stop-words none --max-terms 20"),
    ],
)
def test_texts_give_the_bits_of_the_command_line(kind, command, settings, flags, program):
    texts, new = sentences(), sentences(30, seed=1)
    texts[3], texts[4], texts[5], texts[-1] = None, "", "cats\r\npurring\n\nkittens\u2028stars \ud83d", None
    new[0] = "unheard of words"
    write_jsonl("texts.jsonl", texts)
    write_jsonl("new.jsonl", new)
    program(f"corpus import texts.jsonl -o corpus.h5 {flags}")
    program(f"{command} train corpus.h5 -o theirs.h5 --topics 6 --sweeps 20 --seed 3")
    program("corpus import new.jsonl --like theirs.h5 -o new.h5")
    theirs = kind.load("theirs.h5")

    ours = kind(6, sweeps=20, random_state=3, **settings)
    assert_array_equal(ours.fit_transform(text for text in texts), theirs.transform("corpus.h5"))
    assert_array_equal(ours.components_, theirs.components_)
    assert_array_equal(ours.vocabulary_, theirs.vocabulary_)
    assert_array_equal(ours.transform(texts), theirs.transform("corpus.h5"))
    assert ours.report_["import"]["documents"] == len(texts)

    ours.save("ours.h5")
    loaded = kind.load("ours.h5")
    for model in (theirs, loaded, pickle.loads(pickle.dumps(ours)), ours.set_params(stem="german")):
        assert_array_equal(model.transform(new), theirs.transform("new.h5"))
        assert model.score(new) == theirs.score("new.h5")
    assert_array_equal(clone(loaded).fit(texts).components_, theirs.components_)


def test_texts_may_come_in_any_container_and_no_file_is_made(monkeypatch):
    monkeypatch.setenv("TMPDIR", "/nowhere")
    texts = ["", *sentences(90), ""]
    lacking = [np.nan, *texts[1:-1], None]
    expected = lda().fit_transform(texts)
    forms = [
        tuple(texts),
        np.array(texts),
        np.array(texts, dtype=np.dtypes.StringDType()),
        np.array(lacking, dtype=object),
        np.ma.masked_equal(np.array(["hidden", *texts[1:-1], "hidden"]), "hidden"),
        iter(texts),
        [text.encode() for text in texts],
        dict(enumerate(texts)).values(),
        *(pd.Series(lacking, index=range(92, 0, -1), dtype=kind) for kind in (object, "string", "category")),
    ]
    for form in forms:
        assert_array_equal(lda().fit_transform(form), expected)
    assert os.listdir() == []


def test_what_is_missing_gets_the_prior():
    model = lda().fit(sentences())
    prior = model.alpha_ / model.alpha_.sum()
    for nothing in ([None], [""], [[]], pd.Series([np.nan]), [pd.NA], ["\n\n"]):
        with pytest.warns(infogeo.InfogeoWarning, match="empty"):
            assert_allclose(model.transform(nothing), [prior], rtol=1e-5)


def test_tokens_are_kept_as_they_are():
    lists = [None, [], *token_lists(), ["a\tb", " padded ", "two\nlines", "The", "the", "the", ""]]
    model = lda().fit(lists)
    expected = [Counter(filter(None, tokens or [])) for tokens in lists]
    assert counted(model, lists) == expected
    assert set(model.vocabulary_) == set().union(*expected)
    model.save("model.h5")
    assert counted(infogeo.LDA.load("model.h5"), [("New York", "York", "moon", " padded ")]) == [
        {"New York": 1, " padded ": 1}
    ]
    for form in (pd.Series(token_lists()), np.array(token_lists()), map(iter, token_lists())):
        assert counted(model, form) == expected[2:-1]
    pruned = lda(stop_words="english", min_documents=2).fit(lists)
    assert set(pruned.vocabulary_) == set().union(*THEMES) - {"the", "and", "of"}


def test_tokens_without_spaces_give_the_bits_of_the_command_line(program):
    Path("texts.txt").write_text("\n".join(sentences()))
    program("corpus import texts.txt --tokens spaces -o corpus.h5")
    split = [text.split() for text in sentences()]
    assert_array_equal(lda().fit(split).components_, lda().fit("corpus.h5").components_)


def test_a_vocabulary_lists_the_words_to_keep_and_names_those_of_a_matrix():
    words = ["moon", "cats", "absent"]
    model = lda().fit(sentences(), vocabulary=words)
    assert list(model.vocabulary_) == words
    counts = model.count_words(sentences())
    assert counted(lda().fit(counts, vocabulary=words), ["The Moon, the moon!"]) == [{"moon": 2}]
    with pytest.raises(infogeo.InputError, match="does not know its words"):
        lda().fit(counts).transform(["moon"])
    with pytest.warns(infogeo.InfogeoWarning, match="no effect: stem"):
        lda(stem="english").fit(counts)


def test_held_out_documents_may_be_texts():
    texts, held = sentences(), sentences(30, seed=1)
    model = lda(stem="english").fit(texts, validation=held)
    counts = model.count_words(held)
    assert model.report_["validation"] == clone(model).fit(texts, validation=counts).report_["validation"]
    assert model.score(held[:15], heldout=held[15:]) == model.score(counts[:15], heldout=counts[15:])
    plain = lda().fit(texts, validation=held)
    of_matrix = lda().fit(plain.count_words(texts), vocabulary=plain.vocabulary_, validation=held)
    assert of_matrix.report_["validation"] == plain.report_["validation"]


@pytest.mark.parametrize(
    ("X", "settings", "message"),
    [
        (["cats"] * 17 + [3], {}, r"texts\[17\] is of type int"),
        ([3, "cats"], {}, r"texts\[0\] is of type int"),
        (["cats", ["purr"]], {}, r"texts\[1\] is of type list"),
        ([["cats"], "purr"], {}, r"texts\[1\] is of type str, but other documents are lists"),
        ([["cats"], ["purr", None]], {}, r"texts\[1\]\[1\] is of type NoneType"),
        ([["cats"], ["a\0b"]], {}, r"texts\[1\] holds a NUL"),
        ([b"cats", b"\xff"], {}, r"texts\[1\] is not valid UTF-8"),
        ([["cats"]] * 17 + [["x" * 2000]], {}, r"^texts\[17\]: the word 'xxx.* more than 1024 bytes"),
        ([["cats"]], {"stem": "english"}, "taken as they are, so they do not go with stem"),
        ([["cats"]], {"tokens": "words"}, "Leave tokens out"),
        ([], {}, "texts has no documents"),
        (["", None], {}, "texts has no words"),
        (["cats"], {"min_documents": 5}, "Try min_documents 1"),
        ({"cats", "dogs"}, {}, "is a set"),
        (pd.DataFrame({"year": [1], "body": ["cats purr"]}), {}, r"X\['body'\]"),
        (np.array([["cats purr"]]), {}, "ravel"),
        ("cats purr", {}, "cats purr"),  # a path
    ],
)
def test_bad_texts_are_named(X, settings, message):
    with pytest.raises(infogeo.InputError, match=message):
        lda(**settings).fit(X)


def test_a_pipeline_starts_at_the_texts():
    texts, kinds = pd.Series(sentences(), index=range(1000, 1240)), np.arange(240) % 3
    search = GridSearchCV(make_pipeline(lda(), LogisticRegression()), {"lda__max_terms": [2, 30]}, cv=2)
    assert search.fit(texts, kinds).best_params_ == {"lda__max_terms": 30}
    assert search.score(sentences(30, seed=1), kinds[:30]) == 1
    assert_array_equal(lda().set_output(transform="pandas").fit_transform(texts).index, texts.index)


def test_files_import_to_memory(program):
    write_jsonl("texts.jsonl", sentences())
    program("corpus import texts.jsonl --phrases -o corpus.h5")
    made = infogeo.run("corpus import", "texts.jsonl", phrases=True, output=infogeo.IN_MEMORY).files["output"]
    assert_array_equal(lda().fit(made).components_, lda().fit("corpus.h5").components_)


def test_ranks_get_the_same_bits_and_must_have_the_same_texts(succeed):
    Path("texts.json").write_text(json.dumps(sentences()))
    np.save("expected.npy", lda(stem="english").fit(sentences()).transform(sentences()[:50]))
    succeed(
        """
        import json, pytest
        texts = json.load(open("texts.json"))
        model = infogeo.LDA(3, sweeps=20, stem="english").fit(texts)
        assert np.array_equal(model.transform(texts[:50]), np.load("expected.npy"))
        model.save("model.h5")
        assert infogeo.rank() == 0 or infogeo.LDA.load("model.h5").stem == "english"
        with pytest.raises(infogeo.InputError, match="rank 1 has another texts"):
            model.transform(texts[infogeo.rank() :])
        with pytest.raises(infogeo.InputError, match=r"texts\\[1\\]"):
            infogeo.LDA(3).fit([["cats"], ["x" * 2000]])
        """,
        ranks=2,
    )


def test_a_list_of_stop_words_equals_their_file():
    Path("stop.txt").write_text("cats\nMOON\n")
    listed = lda(stop_words={"cats", "MOON"}, stem="english").fit(sentences())
    assert_array_equal(
        listed.components_, lda(stop_words="stop.txt", stem="english").fit(sentences()).components_
    )
    assert "the" in listed.vocabulary_
    assert "moon" not in listed.vocabulary_
    listed.save("model.h5")
    assert infogeo.LDA.load("model.h5").stop_words == ["MOON", "cats"]


def test_a_language_brings_its_stop_words():
    texts = ["Die Katze und der Hund werden nicht schlafen", "Wir werden das Haus kaufen"] * 20
    assert set(lda(language="german").fit(texts).vocabulary_) == {
        "katze",
        "hund",
        "schlafen",
        "haus",
        "kaufen",
    }


def test_seed_words_equal_their_file_and_may_hold_spaces():
    Path("seeds.txt").write_text("comets moon\n\nbonds\n")
    seeded = lda(seed_words=[["comets", "moon"], [], ["bonds"]]).fit(sentences())
    assert_array_equal(seeded.components_, lda(seed_words="seeds.txt").fit(sentences()).components_)
    assert seeded.transform(["orbit stars", "kittens", "stocks"]).argmax(axis=1).tolist() == [0, 1, 2]
    seeded.save("model.h5")
    assert_array_equal(clone(infogeo.LDA.load("model.h5")).fit(sentences()).components_, seeded.components_)

    of_tokens = lda(seed_words=[["solar wind"], ["New York", "Cats"]]).fit(token_lists())
    assert of_tokens.transform([["comets"], ["kittens"]]).argmax(axis=1).tolist() == [0, 1]
    with pytest.raises(infogeo.InputError, match=r"seed_words\[0\] must be a list of words"):
        lda(seed_words=["comets", "moon"]).fit(sentences())


@pytest.mark.parametrize(
    ("kind", "command", "settings"),
    [(infogeo.LDA, "lda", {"seed_words": [["comets"]]}), (infogeo.HDP, "hdp", {})],
)
def test_a_stream_of_texts_takes_new_words_in(kind, command, settings, program):
    model = kind(6, stem="english", stop_words=["the", "of"], **settings).partial_fit(sentences())
    known = list(model.vocabulary_)
    later = [text.replace("comets", "quasars of") for text in sentences(seed=1)]
    model.save("before.h5")
    write_jsonl("later.jsonl", later)
    program("corpus import later.jsonl --like before.h5 --new-words -o later.h5")
    program(f"{command} train later.h5 --online --from before.h5 --topics 6 -o after.h5")

    model.partial_fit(later)
    assert list(model.vocabulary_) == [*known, "quasars"]
    assert_array_equal(model.components_, kind.load("after.h5").components_)
    assert model.transform(["Quasar"]).argmax() == model.transform(["moon stars"]).argmax()
    model.partial_fit(model.count_words(sentences(seed=2)))
    assert counted(model, ["quasar"]) == [{"quasars": 1}], "a matrix leaves the tokeniser as it was"
    model.partial_fit(["pulsars and stars"] * 50, vocabulary=model.vocabulary_)
    assert "pulsars" not in model.vocabulary_


def test_a_stream_of_token_lists_takes_new_words_in():
    model = infogeo.LDA(3).partial_fit(token_lists()).partial_fit([["MOON", "Black Hole"]] * 50)
    assert model.vocabulary_[-1] == "Black Hole"
    model.set_params(max_terms=len(model.vocabulary_) + 1)
    for part in ([["rare", "common", "common", "MOON"]] * 50, [["late", "MOON"]] * 50):
        assert model.partial_fit(part).vocabulary_[-1] == "common"


def test_stop_words_meet_tokens_whole():
    model = infogeo.LDA(2, stop_words=["don't", "THE"]).fit([["Don't", "panic", "the", "end"]])
    assert set(model.vocabulary_) == {"panic", "end"}
