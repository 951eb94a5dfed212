"""Kept columns and snippets, from the input to the corpora that are made from it."""

import csv
import json
import subprocess
import sys
from pathlib import Path

import h5py
import infogeo
import numpy as np
import pytest
from conftest import TOP
from infogeo import InputError


def imported(*inputs, output="c.h5", **flags):
    return infogeo.run("corpus import", *inputs, output=output, overwrite=True, **flags)


def strings(dataset, path="c.h5"):
    with h5py.File(path) as file:
        return list(file[dataset].asstr()[:])


def columns(path="c.h5"):
    return {name: strings(f"columns/{k}", path) for k, name in enumerate(strings("column_names", path))}


def rows(count):
    return [
        {
            "id": f"d{k}",
            "text": f"opening{k} w{k % 7}x w{k % 11}y",
            "a/b, c": f"{k - 3}.50",
            "day": f"{k % 28 + 1}/2/99",
        }
        | {"party": ["Left", "", "=1+1", "NA"][k % 4]}
        for k in range(count)
    ]


def write(name, table):
    with open(name, "w", newline="") as file:
        if name.endswith(".jsonl"):
            file.writelines(json.dumps(row) + "\n" for row in table)
            return
        writer = csv.DictWriter(file, table[0])
        writer.writeheader()
        writer.writerows(table)


KEPT = ["a/b, c", "day", "party"]


def expected(table):
    return {name: [row[name] for row in table] for name in KEPT}


@pytest.mark.parametrize("name", ["in.csv", "in.jsonl"])
def test_columns_stay_as_written_and_with_their_documents(name):
    write(name, table := rows(40))
    imported(name, keep_column=KEPT, snippets=True)
    assert columns() == expected(table)
    assert infogeo.run("info", "c.h5")["columns"] == KEPT

    infogeo.run("corpus split", "c.h5", output="train.h5", test="test.h5", test_documents=9)
    infogeo.run("corpus filter", "train.h5", output="some.h5", stop_word=["w1x"], min_tokens=3)
    assert 0 < len(strings("document_ids", "some.h5")) < 31
    for part in ("train.h5", "test.h5", "some.h5"):
        own = [table[int(name[1:])] for name in strings("document_ids", part)]
        assert columns(part) == expected(own)
        assert strings("document_snippets", part) == [row["text"] for row in own]

    infogeo.run("corpus export", "c.h5", output="out.mm")
    with open("out.mm.documents.csv", newline="") as file:
        exported = list(csv.DictReader(file))
    assert list(exported[0]) == ["document", "id", *KEPT]
    assert [row["a/b, c"] for row in exported] == expected(table)["a/b, c"]
    assert exported[2]["party"] == "'=1+1"


def test_json_values_of_any_type_and_keys_that_come_late():
    records = [{"text": "cats purr"}] * 150 + [
        {"text": "dogs bark", "meta": {"year": 1999}, "ok": True, "x": None}
    ]
    write("in.jsonl", records)
    imported("in.jsonl", keep_column=["meta.year", "OK"])
    assert columns() == {"meta.year": [""] * 150 + ["1999"], "OK": [""] * 150 + ["true"]}
    with pytest.raises(InputError, match="'meta' holds objects"):
        imported("in.jsonl", keep_column="meta")


@pytest.mark.parametrize("name", ["in.csv", "in.jsonl"])
def test_an_unknown_column_is_refused_with_the_known_ones(name):
    write(name, rows(5))
    with pytest.raises(InputError, match=r"(?s)no column 'parti'.*'day'.*'party'"):
        imported(name, keep_column="parti")


def test_a_kept_column_is_not_taken_for_the_text():
    write("in.csv", [{"description": "a long and wordy name of a group", "speech": "taxes rise"}] * 3)
    imported("in.csv", keep_column="description")
    assert sorted(strings("vocabulary")) == ["rise", "taxes"]


def test_columns_of_anndata():
    text = h5py.string_dtype()
    with h5py.File("in.h5ad", "w") as file:
        file["X"] = np.eye(3, dtype=np.float32)
        for frame in ("obs", "var"):
            file.create_dataset(f"{frame}/_index", data=[f"{frame}{k}" for k in range(3)], dtype=text)
            file[frame].attrs["_index"] = "_index"
        file["obs/type/codes"] = np.int8([1, -1, 0])
        file.create_dataset("obs/type/categories", data=["B", "T"], dtype=text)
        file["obs/batch/codes"], file["obs/batch/categories"] = np.int8([0, 1, 1]), [10, 20]
        file["obs/dose"] = np.float32([0.1, np.nan, -2])
        file["obs/age"] = [0.25, 1e-7, 31.0]
        file["obs/sick"] = [True, False, True]
        file.create_dataset("obs/day", data=["2020-01-02", "", "1 May"], dtype=text)
        file["obs/n/values"], file["obs/n/mask"] = [7, 1, 2**53 + 1], [False, True, False]
        file["obs/ok/values"], file["obs/ok/mask"] = [True, True, False], [True, False, False]
    truth = {
        "type": ["T", "", "B"],
        "batch": ["10", "20", "20"],
        "dose": ["0.1", "", "-2"],
        "age": ["0.25", "1e-07", "31"],
        "sick": ["True", "False", "True"],
        "day": ["2020-01-02", "", "1 May"],
        "n": ["7", "", str(2**53 + 1)],
        "ok": ["", "True", "False"],
    }
    imported("in.h5ad", keep_column=list(truth))
    assert columns() == truth
    with pytest.raises(InputError, match=r"(?s)no column 'tipe'.*'batch'"):
        imported("in.h5ad", keep_column="tipe")
    with pytest.raises(InputError, match="needs text"):
        imported("in.h5ad", snippets=True)


def test_a_snippet_is_the_start_of_the_text_and_only_there_on_request():
    long = " ".join(f"wört{k}" for k in range(200))
    texts = ["  Two\n\tlines,\u00a0 folded ", long, "", "字" * 500]
    write("in.jsonl", [{"text": text} for text in texts])
    imported("in.jsonl")
    assert b"folded" in Path("c.h5").read_bytes() and b"Two lines" not in Path("c.h5").read_bytes()
    imported("in.jsonl", snippets=True)
    short, cut, empty, unspaced = strings("document_snippets")
    assert (short, empty, unspaced) == ("Two lines, folded", "", "字" * 240 + "…")
    assert 230 <= len(cut) <= 241 and cut.endswith("…") and long.startswith(cut[:-1] + " ")

    infogeo.run("lda train", "c.h5", output="model.h5", topics=2, sweeps=2)
    infogeo.run("topics infer", "model.h5", "c.h5", output="theta.h5")
    infogeo.run("corpus export", "c.h5", output="out.mm")
    for made in ["model.h5", "theta.h5", *Path().glob("out.mm*")]:
        assert b"Two lines" not in Path(made).read_bytes()


def test_a_wikis_snippet_has_no_markup():
    page = (
        "{{Infobox|a=b}}\n'''Cats''' are [[Mammal|mammals]].&lt;ref&gt;x&lt;/ref&gt;\n== Life ==\nThey purr."
    )
    about = "<title>Cat</title><ns>0</ns><id>1</id>"
    Path("in.xml").write_text(
        f"<mediawiki><page>{about}<revision><text>{page}</text></revision></page></mediawiki>"
    )
    imported("in.xml", snippets=True)
    assert strings("document_snippets") == ["Cats are mammals. Life They purr."]


def test_columns_survive_stops_and_ranks():
    table = [row | {"text": row["text"] + " " * 2000} for row in rows(3000)]
    write("a.csv", table[:1500])
    write("b.csv", table[1500:])
    job = [
        sys.executable,
        "-m",
        "infogeo",
        "corpus",
        "import",
        "a.csv",
        "b.csv",
        "-o",
        "c.h5",
        "--resume",
        "--threads=1",
    ]
    flags = ["--snippets", *(f"--keep-column={name}" for name in KEPT)]
    assert subprocess.run([*job, *flags, "--time-limit=0.001s"], check=False).returncode == 75
    subprocess.run([TOP / "jobs/mpirun-here.sh", "-n", "2", *job], check=True)  # the flags are remembered
    assert columns() == expected(table)
    assert strings("document_snippets") == [row["text"].strip() for row in table]
