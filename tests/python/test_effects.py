"""`topics effects` against textbook regression, planted effects, and columns as people write them."""

import csv
import json
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import h5py
import infogeo
import numpy as np
import pytest
from scipy import stats
from scipy.optimize import linear_sum_assignment

TOP = Path(__file__).resolve().parents[2]
PARTS = ("estimate", "lower", "upper")


def set_columns(**columns):
    with h5py.File("c.h5", "r+") as corpus:
        for name in ("column_names", "columns"):
            corpus.pop(name, None)
        corpus["column_names"] = list(columns)
        for place, values in enumerate(columns.values()):
            corpus[f"columns/{place}"] = [str(value) for value in values]


def save_corpus(counts, **columns):
    lines = [[f"{word}:{row[word]}" for word in np.flatnonzero(row)] for row in counts]
    Path("c.ldac").write_text("".join(f"{len(line)} {' '.join(line)}\n" for line in lines))
    Path("v.txt").write_text("".join(f"w{word}\n" for word in range(counts.shape[1])))
    infogeo.run("corpus import", "c.ldac", vocabulary="v.txt", output="c.h5", overwrite=True)
    if columns:
        set_columns(**columns)


def save_model(topics, members=()):
    infogeo.run("lda train", "c.h5", topics=len(topics), steps=1, eta=1e-6, output="m.h5", overwrite=True)
    with h5py.File("m.h5", "r+") as model:
        model["lambda"][:] = 1e6 * topics + 1e-6
        for number, member in enumerate(members):
            model[f"members/{number}/lambda"] = (1e6 * member + 1e-6).astype(np.float32)
            model[f"members/{number}/alpha"] = model["alpha"][:]
            model["members"].attrs["count"] = number + 1


def effects(by, **flags):
    return infogeo.run("topics effects", "m.h5", "c.h5", by=by, **flags)


def table(rows, topics):
    """[topic, term or level, estimate and its bounds]"""
    return np.array([[row[part] for part in PARTS] for row in rows]).reshape(topics, -1, 3)


def levels(result):
    return [(row["value"], row["documents"]) for row in result["prevalence"] if row["topic"] == 0]


@pytest.fixture
def theta():
    """Each topic has one word, so a document's proportions are its word frequencies."""
    counts = 1 + np.random.default_rng(0).negative_binomial(1, 0.1, (600, 3))
    save_corpus(counts)
    save_model(np.eye(3))
    return counts / counts.sum(axis=1, keepdims=True)


def robust_intervals(x, y):
    """HC2 with Satterthwaite's degrees of freedom and the shift for skew, by dense algebra."""
    weights = np.linalg.pinv(x)
    left = 1 - np.diag(x @ weights)
    residuals = y - x @ weights @ y
    variances = weights**2 @ (residuals**2 / left[:, None])
    degrees = (weights**2).sum(1) ** 2 / (weights**4 / left).sum(1)
    t = stats.t.ppf(0.975, np.minimum(degrees, len(x) - x.shape[1]))
    skews = [(v**3).sum(1) / (v**2).sum(1) for v in (weights, residuals.T)]
    shift = stats.norm.ppf(0.975) ** 2 / 2 * np.outer(*skews)
    reach = np.sqrt(t[:, None] ** 2 * variances + shift**2)
    return ((weights @ y)[..., None] + np.stack([0 * shift, shift - reach, shift + reach], -1)).swapaxes(0, 1)


def test_known_proportions_give_the_textbook_regression(theta):
    random = np.random.default_rng(1)
    party = random.choice(["red", "blue", "green"], 600, p=[0.7, 0.28, 0.02])
    age = np.round(40 + 30 * theta[:, 0] + 10 * (party == "red") + random.normal(0, 5, 600), 1)
    set_columns(party=party, age=age)
    result = effects(["party", "age"])
    assert [row["term"] for row in result["effects"][:3]] == ["party=green", "party=red", "age"]
    x = np.c_[np.ones(600), party == "green", party == "red", age]
    np.testing.assert_allclose(table(result["effects"], 3), robust_intervals(x, theta)[:, 1:], atol=1e-6)
    groups = 1.0 * (party[:, None] == np.unique(party))
    np.testing.assert_allclose(
        table(result["prevalence"], 3)[:, :3], robust_intervals(groups, theta), atol=1e-6
    )


def test_the_tables_hold_every_row_and_no_formula(theta):
    set_columns(kind=["=1+1", 'a, "b"', "é"] * 200)
    result = effects("kind", output="e.csv", prevalence="p.csv")
    with open("e.csv") as file:
        rows = list(csv.DictReader(file))
    assert list(rows[0]) == ["topic", "term", *PARTS]
    assert [(row["topic"], row["term"]) for row in rows[:2]] == [("0", 'kind=a, "b"'), ("0", "kind=é")]
    np.testing.assert_allclose(table(rows, 3).astype(float), table(result["effects"], 3), rtol=1e-9)
    with open("p.csv") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 9
    assert rows[0]["value"] == "'=1+1"


def test_short_documents_neither_hide_an_effect_nor_make_one():
    random = np.random.default_rng(0)
    topics = 0.5 * random.dirichlet(np.full(200, 0.1), 4) + 0.5 / 200
    group = np.arange(12000) % 3
    means = np.array([[0.6, 0.2, 0.1, 0.1], [0.6, 0.2, 0.1, 0.1], [0.3, 0.5, 0.1, 0.1]])
    mixtures = np.array([random.dirichlet(2 * means[g]) for g in group]) @ topics
    save_corpus(random.multinomial(np.array([80, 4, 4])[group], mixtures), group=group)
    save_model(topics)
    found = table(effects("group", **{"as": "groups"})["effects"], 4)
    np.testing.assert_allclose(found[..., 0], (means[1:] - means[0]).T, atol=0.035)  # 3 standard errors
    assert (found[..., 2] - found[..., 1]).max() < 0.05


def test_intervals_cover_the_truth_with_a_model_trained_on_each_corpus():
    means = np.array([[0.2, 0.3, 0.25, 0.25], [0.35, 0.15, 0.25, 0.25]])
    group = np.arange(200) % 4 // 3
    trials = []
    for seed in range(40):
        random = np.random.default_rng(seed)
        topics = random.dirichlet(np.full(150, 0.1), 4)
        mixtures = np.array([random.dirichlet(2 * means[g]) for g in group]) @ topics
        save_corpus(random.multinomial(np.array([25, 80])[group], mixtures), group=group)
        infogeo.run("lda train", "c.h5", topics=4, sweeps=200, output="m.h5", overwrite=True, threads=1)
        with h5py.File("m.h5") as model:
            matches = linear_sum_assignment(-np.sqrt(topics) @ np.sqrt(model["lambda"][:]).T)[1]
        trials.append(table(effects("group")["effects"], 4)[matches, 0])
    estimate, lower, upper = np.moveaxis(trials, 2, 0)
    truth = means[1] - means[0]
    assert 0.9 <= np.mean((lower <= truth) & (truth <= upper)) < 1
    np.testing.assert_allclose(estimate.mean(axis=0), truth, atol=0.02)
    assert np.mean(upper - lower) / 3.92 == pytest.approx((estimate - truth).std(), rel=0.2)


def test_words_that_fit_no_mixture_still_give_proportions():
    """One group's words lie beyond the first topic, where a linear estimate of the second is negative."""
    save_corpus(np.array([[20, 0], [19, 1], [10, 10], [10, 10]] * 5), group=list("aabb") * 5)
    save_model(np.array([[0.8, 0.2], [0.2, 0.8]]))
    result = effects("group")
    np.testing.assert_allclose(table(result["prevalence"], 2)[..., 0], [[1, 0.5], [0, 0.5]], atol=1e-5)
    np.testing.assert_allclose(table(result["effects"], 2)[:, 0, 0], [-0.5, 0.5], atol=1e-5)


def test_the_seeds_of_a_consensus_widen_its_intervals_by_rubins_rules():
    random = np.random.default_rng(0)
    group = np.arange(4000) % 2
    save_corpus(random.multinomial(50, np.array([[0.6, 0.4], [0.4, 0.6]])[group]), group=group)
    purities = np.array([0.8, 0.75, 0.85, 0.9])
    runs = [np.array([[p, 1 - p], [1 - p, p]]) for p in purities]
    save_model(runs[0], runs)
    result = effects("group")
    estimate, lower, upper = table(result["effects"], 2)[1, 0]
    assert (result["seeds"], estimate) == (4, pytest.approx(0.2 / 0.6, abs=0.01))
    between = np.sum((estimate * 0.6 / (2 * purities - 1) - estimate) ** 2) / 3
    assert (upper - lower) / 2 == pytest.approx(stats.t.ppf(0.975, 3) * np.sqrt(1.25 * between), rel=0.01)


def test_any_number_of_ranks_and_threads_gives_the_same_bits():
    random = np.random.default_rng(0)
    topics = random.dirichlet(np.full(90, 0.2), 7)
    counts = random.multinomial(random.poisson(5, 1500), random.dirichlet(np.ones(7), 1500) @ topics)
    save_corpus(counts, town=[f"t{k % 45}" for k in range(1500)], age=random.random(1500))
    save_model(topics, [topics, topics[::-1]])
    line = [
        Path(infogeo.__file__).parent / "bin/infogeo",
        "topics",
        "effects",
        "m.h5",
        "c.h5",
        "--by=town",
        "--by=age",
        "--json",
    ]
    results = []
    for launcher, threads in ([], "1"), ([], "3"), ([TOP / "jobs/mpirun-here.sh", "-n", "4"], "1"):
        done = subprocess.run([*launcher, *line, "--threads", threads], check=True, stdout=subprocess.PIPE)
        results.append(
            [json.loads(done.stdout)[name] for name in ("effects", "prevalence", "empty_documents")]
        )
    assert results[0] == results[1] == results[2]
    assert results[0][2] == np.sum(counts.sum(axis=1) == 0) > 0


DAYS = [datetime(1998, 11, 20, tzinfo=UTC) + timedelta(days=2 * k) for k in range(600)]
GERMAN = [
    "Januar",
    "Februar",
    "März",
    "April",
    "Mai",
    "Juni",
    "Juli",
    "August",
    "Sept.",
    "Okt.",
    "Nov.",
    "Dez.",
]


@pytest.mark.parametrize(
    "form",
    [
        *(
            "%Y-%m-%d",
            "%Y/%-m/%-d",
            "%d.%m.%Y",
            "%-m/%-d/%Y",
            "%d/%m/%y",
            "%m-%d-%y",
            "%Y%m%d",
            "%Y%m%dT000000Z",
        ),
        *("%Y-%m-%dT00:00:00.000Z", "%Y-%m-%d 05:30:00+05:30", "%-m/%-d/%Y 12:00 AM", "%Y%m%d000000"),
        *(
            "%-d %B %Y",
            "%b %-d, %Y",
            "%A, %B %-dth, %Y",
            "%d-%b-%y",
            "%d%b%Y",
            "%Y年%-m月%-d日",
            "%-d. {} %Y",
        ),
        *("%a, %d %b %Y 01:00:00 +0100 (CET)", "%a %b %e 00:00:00 UTC %Y", "%d %b %y 00:00 GMT"),
    ],
)
def test_dates_as_people_write_them_give_the_slope_per_year(theta, form):
    set_columns(date=[day.strftime(form).format(GERMAN[day.month - 1]) for day in DAYS])
    result = effects("date")
    years = np.array([1970 + day.timestamp() / 86400 / 365.2425 for day in DAYS])
    assert result["columns"] == [{"name": "date", "kind": "date", "meaning": "per year"}]
    np.testing.assert_allclose(
        table(result["effects"], 3)[:, 0, 0], np.polyfit(years, theta, 1)[0], atol=1e-7
    )
    assert levels(result)[:2] == [("1998-Q4", 21), ("1999-Q1", 45)]
    assert result["prevalence"][0]["position"] == pytest.approx(years[:21].mean(), abs=1e-9)
    assert result["prevalence"][0]["estimate"] == pytest.approx(theta[:21, 0].mean(), abs=1e-6)


@pytest.mark.parametrize(
    ("cells", "flags", "kind", "names"),
    [
        (["1", "0", "1.0"], {}, "groups", ["0", "1"]),
        (["TRUE", "FALSE"], {}, "groups", ["FALSE", "TRUE"]),
        (["10", "9", "100"], {"as": "groups"}, "groups", ["9", "10", "100"]),
        (["NA", "EU", " EU "], {}, "groups", ["EU", "NA"]),
        (["18-24", "25-34", "65+"], {}, "groups", ["18-24", "25-34", "65+"]),
        (["May", "March"], {}, "groups", ["March", "May"]),
        (["2021", "2019", "2020.0"], {}, "number", ["2019", "2020", "2021"]),
        (["0", "1"], {"as": "x=number"}, "number", ["0", "1"]),
        (["1,5", "2,250", "-3"], {}, "number", ["-3", "1.5", "2.25"]),
        (["1,500", "2,250.5", "3"], {"decimal": "point"}, "number", ["3", "1500", "2250.5"]),
        (["2020-03", "2020-01", "2019-12"], {}, "date", ["2019-12", "2020-01", "2020-03"]),
        (["202003", "202002", "201912"], {}, "date", ["2019-12", "2020-02", "2020-03"]),
        (["Mar-20", "Feb 2020", "12/2019"], {}, "date", ["2019-12", "2020-02", "2020-03"]),
        (["03.2020", "02.2020", "12.2019"], {}, "date", ["2019-12", "2020-02", "2020-03"]),
        (["Mar-01", "Mar-30", "Apr-14"], {}, "groups", ["Apr-14", "Mar-01", "Mar-30"]),
        (["13/03/20", "14/03/20"], {}, "date", ["2020-03-13", "2020-03-14"]),
        (["1.752", "9.966", "3"], {"decimal": "comma"}, "number", ["3", "1752", "9966"]),
        (["\u00e9", "e\u0301\u00a0", "a"], {}, "groups", ["a", "\u00e9"]),
        (["2019.5", "2020.5", "2021.5"], {}, "number", ["2019.5", "2020.5", "2021.5"]),
        (["1 234,5", "2\u00a0000\u00a0000", "3"], {}, "number", ["3", "1234.5", "2000000"]),
        (["2020Q2", "Q4 2019"], {}, "date", ["2019-Q4", "2020-Q2"]),
        (["1/1/55", "1/1/68", "1/1/99"], {}, "date", ["1955", "1968", "1999"]),
        (["3/4/2020", "3/5/2020"], {"date_order": "mdy"}, "date", ["2020-03-04", "2020-03-05"]),
        (["3/4/2020", "3/5/2020"], {"date_order": "dmy"}, "date", ["2020-04-03", "2020-05-03"]),
        (["880212", "880213"], {"as": "date", "date_order": "ymd"}, "date", ["1988-02-12", "1988-02-13"]),
    ],
)
def test_the_kind_of_a_column_follows_from_its_values(theta, cells, flags, kind, names):
    set_columns(x=cells * (600 // len(cells)))
    result = effects("x", **flags)
    assert (result["columns"][0]["kind"], [name for name, _ in levels(result)]) == (kind, names)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["3/4/2020", "3/5/2020"], "which number is the day.*\n.*date.order"),
        (["20-03-14", "21-03-15"], "which number is the day"),
        (["13/4/2020", "14/4/2020", "4/13/2020"], "'4/13/2020' for document 2, which is not a date"),
        ([f"2020-02-{day:02}" for day in range(1, 31)], "'2020-02-30' for document 29"),
        (["20200301", "20200302", "20201345"], "'20201345' for document 2"),
        (["2020-03-01", "2020-03-02", "unknown"], "'unknown' for document 2"),
        (["1", "2", "3", "4o"], "'4o' for document 3, which is not a number"),
        (["1,500", "2,250", "3"], "decimals or thousands"),
        (["372", "1.752", "9.966"], "decimals or thousands"),
        (["20/03/14", "20/04/01", "20/12/30"], "which number is the day"),
        (["Europe", "NA"], "'NA' counts as missing"),
        ([f"{k / 10}%" for k in range(400)], "'0.0%' for document 0, and would make 400 groups"),
        (["a", "a", ""], "nothing to compare"),
        ([""], "has no values"),
        ([f"id{k}" for k in range(600)], "600 groups"),
    ],
)
def test_a_column_that_cannot_be_read_is_refused(theta, cells, message):
    set_columns(x=(cells * 600)[:600])
    with pytest.raises(ValueError, match=message):
        effects("x")


def test_columns_that_repeat_each_other_are_refused(theta):
    set_columns(party=["a", "b"] * 300, code=[1, 2] * 300)
    with pytest.raises(ValueError, match="cannot be told apart"):
        effects(["party", "code"])


def test_labels_are_groups():
    Path("c.svmlight").write_text("".join(f"{k % 3 + 9} 1:{k + 1} 2:5\n" for k in range(12)))
    infogeo.run("corpus import", "c.svmlight", output="c.h5")
    infogeo.run("lda train", "c.h5", topics=2, output="m.h5")
    assert [row["term"] for row in effects("label")["effects"]] == ["label=10", "label=11"] * 2


def test_bins_show_a_rise_and_fall_that_has_no_slope():
    x = np.linspace(-1, 1, 600)
    first = np.rint(10 + 80 * (1 - x**2)).astype(int)
    save_corpus(np.c_[first, 100 - first], x=x)
    save_model(np.eye(2))
    result = effects("x")
    assert result["effects"][0]["estimate"] == pytest.approx(0, abs=1e-6)
    np.testing.assert_allclose(
        table(result["prevalence"], 2)[0, :, 0], first.reshape(12, 50).mean(1) / 100, 1e-6
    )


def test_missing_values_and_empty_documents_are_left_out_and_a_lone_document_is_not():
    counts = np.array([[1, 3], [2, 2], [3, 1], [0, 0], [9, 0], [0, 9], [4, 0], [1, 1], [1, 2]])
    save_corpus(counts, x=["a", "a", "a", "b", "", "N/A", "c", "d", "d"])
    save_model(np.eye(2))
    with pytest.warns(Warning) as warnings:
        result = effects("x")
    assert "one document: 1, such as 'c'" in "".join(str(warning.message) for warning in warnings)
    assert [result[f"{kind}documents"] for kind in ("", "empty_", "missing_")] == [6, 1, 2]
    assert levels(result) == [("a", 3), ("c", 1), ("d", 2)]
    estimate, lower, upper = table(result["effects"], 2)[0, 0]
    assert lower < 0 < estimate == pytest.approx(0.5, abs=1e-6)
    assert upper == 1


def test_the_prior_of_seed_words_is_no_evidence():
    topics = np.array([[0.5, 0.3, 0.2], [0.1, 0.3, 0.6]])
    random = np.random.default_rng(0)
    save_corpus(random.multinomial(50, random.dirichlet([1, 1], 200) @ topics), kind=["a", "b"] * 100)
    save_model(topics)
    plain = table(effects("kind")["prevalence"], 2)
    with h5py.File("m.h5", "r+") as model:
        model["lambda"][0, 1] += 1e6
        model["seeds/cells"], model["seeds/counts"] = np.int32([[0, 1]]), np.float32([1e6])
        model["seeds"].attrs["strength"] = 1.0
    np.testing.assert_allclose(table(effects("kind")["prevalence"], 2), plain, atol=1e-5)
