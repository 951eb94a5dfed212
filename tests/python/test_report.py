"""The numbers and texts that a report embeds. tests/browser checks what the page makes of them."""

import json
from pathlib import Path

import h5py
import infogeo
import numpy as np
import pytest

ASKED = {"snippets": True, "by": ["party", "age"]}


def page_data(name="r.html"):
    return json.loads(Path(name).read_text().split('type="application/json">')[1].split("<")[0])


def report(*inputs, **flags):
    return infogeo.run("topics report", *inputs, output="r.html", overwrite=True, **flags)


@pytest.fixture(autouse=True)
def model(in_scratch_folder, program):
    random = np.random.default_rng(0)
    with Path("in.jsonl").open("w") as file:
        for row in range(150):
            subject = random.choice(3, p=[0.6, 0.3, 0.1] if row % 2 else [0.4, 0.2, 0.4])
            words = [f"w{word}" for word in 12 * subject + random.integers(20, size=30)]
            values = {"party": ["blue", "green"][row % 2], "age": 20 + row % 47}
            print(json.dumps({"text": " ".join([f"private{row}", *words]), **values}), file=file)
    Path("v.txt").write_text("".join(f"w{word}\n" for word in range(44)))
    reading = "corpus import in.jsonl --tokens spaces --vocabulary v.txt"
    program(f"{reading} --snippets --keep-column party --keep-column age -o c.h5")
    program(f"{reading} -o plain.h5")
    program("lda train c.h5 --topics 3 --sweeps 30 -o m.h5")


def test_exclusivity_is_the_top_words_share():
    result = report("m.h5")
    with h5py.File("m.h5") as file:
        topics = file["lambda"][:].astype(float)
    topics /= topics.sum(axis=1, keepdims=True)
    top = np.argsort(-topics, axis=1, kind="stable")[:, :10]
    expected = np.take_along_axis(topics / topics.sum(axis=0), top, axis=1).mean(axis=1)
    assert 0.4 < expected.min() < 0.95
    for topic in page_data()["topics"]:
        assert topic["exclusivity"] == pytest.approx(expected[topic["id"]], rel=1e-5)
    assert result["exclusivity"] == pytest.approx(expected.mean())


def test_snippets_are_there_only_when_asked_for():
    report("m.h5", "c.h5", by="party")
    assert "private" not in Path("r.html").read_text()
    report("m.h5", "c.h5", snippets=True)
    documents = [document for topic in page_data()["topics"] for document in topic["documents"]]
    assert len(documents) == 30
    assert all(document["snippet"].startswith(f"private{document['row']} w") for document in documents)
    assert Path("r.html").read_text().count("private") == 30


@pytest.mark.parametrize(
    ("corpus", "flags", "message"),
    [
        (["plain.h5"], {"snippets": True}, "plain.h5 holds no snippets"),
        (["c.h5"], {"by": "colour"}, "no column 'colour'"),
        ([], {"snippets": True}, "name a corpus"),
        ([], {"by": "party"}, "name a corpus"),
    ],
)
def test_what_the_corpus_lacks_is_refused(corpus, flags, message):
    with pytest.raises(ValueError, match=message):
        report("m.h5", *corpus, **flags)
    assert not Path("r.html").exists()


def test_effects_are_those_of_the_command(program):
    with h5py.File("m.h5", "r+") as file:  # so that the page's order, by size, is not the table's
        order = np.argsort(file["lambda"][:].sum(axis=1))
        for name in ("lambda", "alpha"):
            file[name][:] = file[name][:][order]
    table = program("topics effects m.h5 c.h5 --by party --by age")
    report("m.h5", "c.h5", **ASKED)
    data = page_data()
    place = {topic["id"]: i for i, topic in enumerate(data["topics"])}
    assert list(place) != sorted(place)
    columns = data["effects"]["columns"]
    terms = {term["name"]: term["effects"] for column in columns for term in column["terms"]}
    levels = {
        (column["name"], one["name"]): one["prevalence"] for column in columns for one in column["levels"]
    }
    pairs = [(terms[row["term"]], row) for row in table["effects"]]
    pairs += [(levels[row["column"], row["value"]], row) for row in table["prevalence"]]
    assert len(pairs) == 3 * (len(terms) + len(levels))
    for shown, row in pairs:
        assert shown[place[row["topic"]]] == pytest.approx(
            [row["estimate"], row["lower"], row["upper"]], rel=1e-3
        )


def test_a_consensus_shows_its_record_on_any_number_of_ranks(program, succeed):
    sweep = program("topics sweep c.h5 -o study --topics 3,6 --seeds 3 --test-documents 30")
    report("study/consensus.h5", "c.h5", device="cpu", **ASKED)
    data = page_data()
    with h5py.File("study/consensus.h5") as file:
        stability = file["stability"][:]
    for topic in data["topics"]:
        shown = [topic["stability"][name] for name in ("similarity", "recurrence", "isStable")]
        assert np.array(shown, float) == pytest.approx(stability[topic["id"]], rel=1e-5)
    names = {"topics": "topics", "score": "score", "scoreError": "score_error", "coherence": "coherence"}
    names |= {"differenceError": "difference_error", "shareStable": "share_stable"}
    for shown, point in zip(data["sweep"]["points"], sweep["points"], strict=True):
        assert shown == pytest.approx({ours: point[theirs] for ours, theirs in names.items()}, rel=1e-5)

    inputs = '"study/consensus.h5", "c.h5", output="ranks.html", device="cpu"'
    succeed(f'infogeo.use_ranks("all")\ninfogeo.run("topics report", {inputs}, **{ASKED})', ranks=3)
    assert Path("ranks.html").read_bytes() == Path("r.html").read_bytes()
