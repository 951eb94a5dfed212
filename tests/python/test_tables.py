"""A table gives the values that were saved, or a refusal that names the flag which settles it."""

import unicodedata
from pathlib import Path

import infogeo
import numpy as np
import pandas as pd
import pytest
from infogeo import InputError
from numpy.testing import assert_allclose, assert_array_equal

VALUES = np.random.default_rng(0).normal(size=(12, 3)).round(4)
FRAME = pd.DataFrame(VALUES, columns=["Höhe", "b", "c"])
NAMED = FRAME.set_axis([f"plot {k}" for k in range(12)])
SIDES = np.where(VALUES[:, 0] > 0, "right", "left")


@pytest.fixture
def read(command):
    def values(content=None, name="t.csv", **flags):
        if content is not None:
            Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return command("manifold geodesic", name, name, on="euclidean", at=0, **flags)["result"]

    return values


@pytest.fixture
def labels(command):
    """Each point's label, as its own nearest neighbour has it."""

    def of_points(name, points=VALUES, **flags):
        return command("manifold classify", points, name, VALUES, on="euclidean", method="knn", k=1, **flags)[
            "result"
        ]

    return of_points


@pytest.mark.parametrize(
    "content",
    [
        FRAME.to_csv(),
        FRAME.to_csv(index=False, header=False),
        NAMED.to_csv(sep="\t"),
        NAMED.to_csv(sep="|", index_label="ID"),
        NAMED.to_csv(sep=";", decimal=",", lineterminator="\r\n").encode("utf-8-sig"),
        NAMED.to_csv(sep="\t").encode("utf-16"),
        NAMED.to_csv(sep=" ", index_label=False, quoting=2),
        pd.DataFrame(VALUES).to_csv(index=False),
        FRAME.set_axis(pd.MultiIndex.from_product([range(3), range(4)])).to_csv(),
        FRAME.to_string(index=False),
        "Survey of plots,,\nSpring 2020,,\n,,\n" + FRAME.to_csv(index=False) + ",,\n,,\n",
        "Survey of plots\n\n" + FRAME.to_csv(sep=";", decimal=",", index=False),
        "# made by a script\n# Höhe b c\n" + FRAME.to_csv(sep=" ", index=False, header=False),
    ],
    ids=range(13),
)
def test_what_programs_save_gives_its_values(read, content):
    assert_array_equal(read(content), VALUES)


def test_a_short_even_row_and_a_word_that_adds_up_nothing_are_items(read):
    assert_array_equal(read("1,2,3\n4,1,7\n"), [[1, 2, 3], [4, 1, 7]])
    assert_array_equal(read("word,a\nthe,1\nof,3\nall,5\n"), [[1], [3], [5]])


@pytest.mark.parametrize(
    ("content", "point", "comma"),
    [
        ("a;b\n1.234;12\n7;2.500\n", [[1.234, 12], [7, 2.5]], [[1234, 12], [7, 2500]]),
        ("a\tb\n1,234\t12\n7\t2,500\n", [[1234, 12], [7, 2500]], [[1.234, 12], [7, 2.5]]),
        ("a;b\n1.234,5;12\n7;-1.002.500\n", None, [[1234.5, 12], [7, -1002500]]),
        ('a,b\n"1,234.5",12\n7,0.5\n', [[1234.5, 12], [7, 0.5]], None),
        ("1,25\n3,05\n2,5\n", [[1, 25], [3, 5], [2, 5]], [[1.25], [3.05], [2.5]]),
    ],
)
def test_a_mark_that_could_be_for_thousands_is_settled_by_a_flag(read, content, point, comma):
    with pytest.raises(InputError, match="decimal comma"):
        read(content)
    for mark, values in {"point": point, "comma": comma}.items():
        if values:
            assert_array_equal(read(decimal=mark).ravel(), np.ravel(values))


def test_short_numbers_above_long_ones_could_be_a_header(read):
    with pytest.raises(InputError, match="could be a header or values"):
        read(pd.DataFrame(VALUES / 3.7, columns=[0.1, 0.5, 1.0]).to_csv(index=False))


def test_whole_numbers_between_commas_are_no_decimals(read):
    assert_array_equal(read("3,5\n1,2\n8,4\n"), [[3, 5], [1, 2], [8, 4]])


@pytest.mark.parametrize(
    ("heading", "column"),
    [
        ("time", np.arange(12) / 4),
        ("subject", np.arange(12) // 3),
        ("user_id", np.arange(12) * 7 % 12),
        ("n", np.arange(12)),
    ],
)
def test_a_column_that_could_be_ids_is_settled_by_a_flag(read, heading, column):
    with pytest.raises(InputError, match=f"'{heading}'.* could be ids or values"):
        read(pd.concat([pd.Series(column, name=heading), FRAME], axis=1).to_csv(index=False))
    assert_array_equal(read(id_column=heading.upper()), VALUES)
    assert_array_equal(read(id_column="none"), np.c_[column, VALUES])
    assert_array_equal(read(without=heading), VALUES)
    assert_array_equal(read(columns="c,HÖHE"), VALUES[:, [2, 0]])


@pytest.mark.parametrize("headings", [[1990, 2000, 2010], [0.1, 0.2, 0.3], [900.5, 450.25, 700.0]])
def test_a_row_that_could_be_a_header_is_settled_by_a_flag(read, headings):
    with pytest.raises(InputError, match="could be a header or values"):
        read(FRAME.set_axis(headings, axis=1).to_csv(index=False))
    assert_array_equal(read(header=True), VALUES)
    assert_array_equal(read(no_header="t.csv"), np.r_[[headings], VALUES])


def test_any_layout_can_be_declared(read):
    content = ("1 2 3\n" + FRAME.to_csv(sep="~", index=False)).encode("windows-1252")
    with pytest.raises(InputError, match="encoding"):
        read(content)
    assert_array_equal(
        read(encoding="windows-1252", separator="~", skip_lines=1, columns="Höhe"), VALUES[:, :1]
    )


def test_a_wide_table_is_read_by_name(read):
    frame = pd.DataFrame(np.random.default_rng(0).random((3, 30000))).add_prefix("gene")
    assert_array_equal(read(frame.to_csv(), columns=",".join(frame.columns[::-1])), frame.to_numpy()[:, ::-1])


def test_ids_pair_labels_weights_and_rows(command, labels):
    NAMED.to_csv("points.csv")
    pd.Series(SIDES, NAMED.index, name="side").sample(frac=1, random_state=0).to_csv("sides.csv")
    assert_array_equal(labels("sides.csv", "points.csv"), SIDES)
    pd.Series(np.arange(12.0), NAMED.index, name="weight")[::-1].to_csv("weights.csv")
    mean = command("manifold mean", "points.csv", on="euclidean", weights="weights.csv")["result"]
    assert_allclose(mean, np.average(VALUES, axis=0, weights=np.arange(12)))
    NAMED[::-1].to_csv("backwards.csv")
    assert_array_equal(
        command("manifold distance", "points.csv", "backwards.csv", on="euclidean")["result"], 0
    )
    pd.Series(SIDES, [*NAMED.index[1:], "other"], name="side").to_csv("sides.csv")
    with pytest.raises(InputError, match="no row for the id 'plot 0'"):
        labels("sides.csv", "points.csv")


@pytest.mark.parametrize("flags", [{"columns": "Höhe,b,c"}, {"without": "patient"}, {"id_column": "patient"}])
def test_choosing_the_values_keeps_the_ids(command, flags):
    patients = pd.Index(np.arange(12) * 7 + 100, name="patient")
    FRAME.set_axis(patients).to_csv("points.csv")
    FRAME.to_csv("new.csv", index=False)
    pd.Series(SIDES, patients, name="side")[::-1].to_csv("sides.csv")
    found = command(
        "manifold classify",
        "points.csv",
        "sides.csv:side",
        "new.csv",
        on="euclidean",
        method="knn",
        k=1,
        **flags,
    )
    assert_array_equal(found["result"], SIDES)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("price,b\n$1.50,2\n$3.20,4\n", "formatted numbers"),
        ('a,b\n"1,200.50",2\n"3,400.25",4\n', "formatted numbers"),
        ("a;b\n10%;2\n30%;4\n", "formatted numbers"),
        ("OD,ID\n10.5,8.25\n12.5,9.75\n", "'ID' has fractions"),
        (FRAME.to_csv(header=False), "counts the rows"),
        (pd.concat([NAMED, NAMED.sum().to_frame("Gesamt").T]).to_csv(), "add up the others"),
        ("g,a\nTotal,9\nx,4\ny,5\n", "add up the others"),
    ],
    ids=range(7),
)
def test_what_may_be_no_ids_or_no_item_is_refused(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


@pytest.mark.parametrize(
    "content",
    [
        '"text" "label"\n"1" "red apples" "x"\n"2" NA "y"\n',
        '"text"\t"label"\n"1"\t"red apples"\t"x"\n"2"\tNA\t"y"\n',
    ],
)
def test_rs_table_of_documents_is_read(content):
    Path("r.txt").write_text(content)
    infogeo.run("corpus import", "r.txt", output="c.h5")
    assert_array_equal(infogeo.load_corpus("c.h5")[0].toarray(), [[1, 1], [0, 0]])
    assert_array_equal(infogeo.read("c.h5")["document_labels"], ["x", "y"])


def test_shuffled_row_numbers_pair_only_as_a_flag_says(labels):
    shuffled = FRAME.sample(frac=1, random_state=0)
    shuffled.to_csv("points.csv")
    pd.Series(SIDES, name="side").to_csv("original.csv")
    pd.Series(SIDES[shuffled.index], name="side").to_csv("fresh.csv")
    with pytest.raises(InputError, match="same row numbers in different orders"):
        labels("original.csv", "points.csv")
    assert_array_equal(labels("original.csv", "points.csv", id_column="points.csv=1"), SIDES)
    assert_array_equal(labels("fresh.csv", "points.csv", id_column="none"), SIDES)


def test_a_leading_zero_is_a_label_only_where_it_cannot_be_a_series_header(labels):
    classes = np.array([0, 1, 1, 0, 2, 2, 1, 0, 0, 1, 2, 1])
    pd.Series(classes).to_csv("series.csv", index=False)
    np.savetxt("plain.txt", classes, "%d")
    for name in ("series.csv", "plain.txt"):
        assert_array_equal(labels(name), classes)
    for regular in (np.arange(12) % 3, np.arange(12) // 4, np.arange(12)):
        np.savetxt("regular.csv", regular, "%d")
        assert_array_equal(labels("regular.csv"), regular)
        pd.Series(regular[:-1]).to_csv("short.csv", index=False)
        with pytest.raises(InputError, match=r"no_header=short\.csv"):
            labels("short.csv")
    np.savetxt("plain.csv", classes, "%d")
    assert_array_equal(labels("plain.csv", no_header="plain.csv"), classes)


def test_a_class_has_one_spelling_and_a_gap_is_none(labels):
    spellings = [unicodedata.normalize(form, "café") for form in ("NFC", "NFD")]
    Path("y.csv").write_text("label\n" + "\n".join([*spellings, " café ", '"NA"'] * 3))
    assert_array_equal(labels("y.csv"), ["café", "café", "café", "NA"] * 3)
    for gap in ("", "NA", "nan", "#N/A"):
        Path("y.csv").write_text("label\n" + "\n".join(["a", "b", gap, "a"] * 3))
        with pytest.raises(InputError, match=r"\[2\] is missing"):
            labels("y.csv")
    with pytest.raises(InputError, match=r"\[1\] is missing"):
        labels(np.array([1, np.nan] * 6))


def test_documents_keep_their_rows_and_a_lone_column_its_header():
    Path("t.csv").write_text("Text;Label\ncats purr;x\n;\ndogs bark;NA\n;\n")
    infogeo.run("corpus import", "t.csv", output="c.h5")
    assert_array_equal(infogeo.read("c.h5")["document_labels"], ["x", "", ""])
    assert_array_equal(infogeo.load_corpus("c.h5")[0].sum(axis=1), [2, 0, 2])
    pd.DataFrame({"text": ["cats; dogs", "birds; fish", "ants; bees"]}).to_csv("t.csv", index=False)
    infogeo.run("corpus import", "t.csv", output="d.h5")
    assert_array_equal(infogeo.load_corpus("d.h5")[0].sum(axis=1), [2, 2, 2])
