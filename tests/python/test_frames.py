"""infogeo.topics on DataFrames, against the command line on the same table as a file, and planted effects."""

import json
import os
import pickle
import tempfile
from pathlib import Path

import infogeo
import numpy as np
import pandas as pd
import pytest
from infogeo.topics import effects, sweep
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

THEMES = {stem: [stem + letter for letter in "abcdefghij"] for stem in ("cat", "dog", "owl", "eel")}
QUICK = {"topics": [2, 4], "seeds": 2, "sweeps": 30}


def make_table(rows=400):
    """Half of the north's documents are about cats, and a quarter of the south's."""
    rng = np.random.default_rng(0)
    north = np.arange(rows) % 2 == 0
    stems = [
        ["cat", "cat", "dog", "owl"][row // 2 % 4] if north[row] else list(THEMES)[row // 2 % 4]
        for row in range(rows)
    ]
    table = pd.DataFrame(
        {
            "body": [" ".join(rng.choice(THEMES[stem], 40)) for stem in stems],
            "place": pd.Categorical(np.where(north, "north", "south")),
            "age": rng.integers(1000, 9000, rows) / 1000,
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, rows), "D"),
            "year": rng.integers(2001, 2004, rows).astype(float),
            "name": [f"Piece {row}" for row in range(rows)],
        }
    )
    for row, column in enumerate(["body", "place", "age", "day", "year"]):
        table.loc[row, column] = None
    return table


@pytest.fixture(scope="module")
def table():
    return make_table()


@pytest.fixture(scope="module")
def study(table):
    return sweep(table, text="body", covariates=["place", "age", "day"], **QUICK)


def test_a_sweep_finds_the_planted_topics_and_their_effect(study):
    assert study.n_topics == study.model.n_components == 4
    assert list(study.scores.index) == [2, 4]
    assert study.scores["score"].idxmax() == 4
    assert study.topics["stable"].all()
    assert sorted(sorted(words.split(", ")) for words in study.topics["words"]) == sorted(THEMES.values())
    cats = study.topics.index[study.topics["words"].str.contains("cat")].item()
    assert study.topics.loc[cats, "share"] == pytest.approx(3 / 8, abs=0.03)
    assert pickle.loads(pickle.dumps(study)).model.transform(["Cata, catb!"]).argmax() == cats

    found, prevalence = effects(study, by="place", return_prevalence=True)
    row = found.set_index("topic").loc[cats]
    assert row["term"] == "place=south"
    assert row["lower"] < -0.25 < row["upper"] < 0
    assert_allclose(prevalence.query("topic == @cats")["estimate"], [0.5, 0.25], atol=0.02)
    assert found.attrs == {"documents": 398, "empty_documents": 1, "missing_documents": 1}


def test_a_table_gives_what_its_file_gives_the_command_line(table, study, program):
    table.to_csv("table.csv", index=False)
    kept = "--keep-column place --keep-column age --keep-column day"
    program(f"corpus import table.csv --text-column body {kept} -o corpus.h5")
    theirs = program("topics sweep corpus.h5 -o study --topics 2,4 --seeds 2 --sweeps 30")
    assert_array_equal(study.model.components_, infogeo.LDA.load("study/consensus.h5").components_)
    assert study.summary["points"] == theirs["points"]
    for by in (["place"], ["day"], ["age", "place"]):
        flags = " ".join(f"--by {name}" for name in by)
        rows = program(f"topics effects study/consensus.h5 corpus.h5 {flags} --decimal point")["effects"]
        found = effects(study, by=by)
        assert list(found.columns) == ["topic", "term", "estimate", "lower", "upper"]
        assert_frame_equal(found, pd.DataFrame(rows)[found.columns], check_exact=True)
    assert_frame_equal(effects("study/consensus.h5", "corpus.h5", by="day"), effects(study, by="day"))
    assert_frame_equal(sweep("corpus.h5", **QUICK).topics, study.topics)


def test_documents_and_columns_may_come_in_any_form(table, study):
    model, expected = study.model, effects(study, by="place")
    counts = model.count_words(table["body"])
    infogeo.save_corpus("corpus.h5", counts, model.vocabulary_)
    forms = [
        effects(model, table, text="body", by="place"),
        effects(study, table.rename(columns={"body": "text"}), "place"),
        effects(model, table["body"].str.split(), by=table["place"]),
        effects(model, counts, by=table[["place"]]),
        effects(model, counts.toarray(), covariates=table[["age", "place"]], by="place"),
        effects(model, pd.DataFrame(counts.toarray(), columns=model.vocabulary_), by=table["place"]),
        effects(model, "corpus.h5", covariates={"place": table["place"].tolist()}),
        effects(study, by=table["place"]),
    ]
    for found in forms:
        assert_frame_equal(found, expected, check_exact=True)
    of_list = effects(study, by=table["place"].astype(object).fillna("").tolist())
    assert_array_equal(of_list["estimate"], expected["estimate"])
    of_counts = sweep(counts, vocabulary=model.vocabulary_, covariates=table["place"], **QUICK)
    assert_frame_equal(effects(of_counts, by="place"), expected)


def test_a_columns_type_decides_what_it_is(table, study):
    def terms(column, **settings):
        return effects(study, by=column, **settings)["term"].unique().tolist()

    assert terms(table["year"]) == terms(table["year"].astype("Int64")) == ["year"]
    groups = ["year=2002", "year=2003"]
    assert terms(table["year"].astype("category")) == terms(table["year"], kinds={"year": "groups"}) == groups
    assert terms((table["age"] > 5).rename("old")) == ["old=True"]
    assert terms(table["place"].cat.rename_categories(["EU", "NA"])) == ["place=NA"]

    per_year = effects(study, by="day")["estimate"]
    later = table["day"] + pd.to_timedelta(np.arange(400) % 2, "s")
    for days in (later, later.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"), table["day"].dt.date):
        assert_allclose(effects(study, by=days)["estimate"], per_year, rtol=1e-4)
    per_day = effects(study, by=table["day"] - table["day"].min())["estimate"]
    assert_allclose(per_day * 365.25, per_year, rtol=2e-3)
    per_thousand = effects(study, by=(table["age"] * 1000).round())["estimate"]
    assert_allclose(per_thousand * 1000, effects(study, by="age")["estimate"], rtol=1e-6)


def test_the_report_quotes_only_when_asked_and_nothing_is_left_behind(table, study, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", os.getcwd())
    secret = table.assign(head="Opening words")
    quoting = sweep(secret, text=["head", "body"], by="place", title="name", snippets=True, **QUICK)
    with pytest.raises(infogeo.InputError, match="data has no column 'height'"):
        sweep(table["body"], by="height", **QUICK)
    assert os.listdir() == []
    for part in ("Opening words", "Piece ", "south"):
        assert part in quoting.report
    assert "Opening words" not in sweep(secret, text=["head", "body"], **QUICK).report
    assert ".infogeo-" not in quoting.report + json.dumps(quoting.summary)
    quoting.save_report("report.html")
    assert Path("report.html").read_bytes().decode() == quoting.report


def test_a_sweep_with_a_folder_resumes(table, study):
    with pytest.raises(infogeo.Error, match="stopped early"):
        sweep(table["body"], output="study", time_limit=0, **QUICK)
    resumed = sweep(table["body"], output="study", resume=True, **QUICK)
    assert_array_equal(resumed.model.components_, study.model.components_)
    assert Path(resumed.summary["report"]).read_bytes().decode() == resumed.report


def test_mistakes_are_named(table, study):
    mistakes = {
        "give text.*'body'": lambda: sweep(table),
        "no columns called 'plaec'": lambda: sweep(table, text="body", by="plaec"),
        "'age' holds no strings": lambda: sweep(table, text="age"),
        "need output": lambda: sweep(table, text="body", resume=True),
        "counted already, so stem": lambda: sweep(np.ones((9, 9)), stem="english"),
        "'age' would count as a word": lambda: sweep(table[["age", "year"]], by="age"),
        "different indexes": lambda: effects(study, table["body"], by=table["age"][::-1]),
        "'by' has 9 rows, but data has 400 documents": lambda: effects(study, by=table["age"].array[:9]),
        "row 0 of the column 'age' is infinite": lambda: effects(study, by=table["age"] / 0),
        "needs by": lambda: effects(study),
        "needs data": lambda: effects(study.model, by="age"),
    }
    for message, call in mistakes.items():
        with pytest.raises(infogeo.InputError, match=message):
            call()
    with pytest.raises(TypeError, match="did you mean 'seeds'"):
        sweep(table, text="body", seedss=3)


def test_ranks_get_the_same_study(table, study, succeed):
    Path("given.pickle").write_bytes(pickle.dumps((table, study.topics, effects(study, by="day"))))
    succeed(
        f"""
        import pickle
        table, topics, effects = pickle.load(open("given.pickle", "rb"))
        study = infogeo.topics.sweep(table, text="body", by="day", **{QUICK})
        assert study.topics.equals(topics)
        assert infogeo.topics.effects(study, by="day").equals(effects)
        """,
        ranks=2,
    )
    assert sorted(os.listdir()) == ["given.pickle", "script.py"]


def test_texts_need_no_pandas(succeed):
    succeed(
        """
        import sys, pytest
        sys.modules["pandas"] = None
        infogeo.LDA(2).fit(["cats purr", None, "dogs bark"])
        with pytest.raises(ImportError, match="install pandas"):
            infogeo.topics.sweep(["cats purr"])
        """
    )


def test_a_study_refuses_a_column_in_another_order(table, study):
    assert len(effects(study, by=table["year"])) == 4
    with pytest.raises(ValueError, match="different indexes"):
        effects(study, by=table.sort_values("age")["year"])
