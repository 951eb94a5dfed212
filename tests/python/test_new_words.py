"""A continued model takes new words in, and reads any corpus whose words it has."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from infogeo import InputError, load_corpus, read, run
from numpy.testing import assert_allclose, assert_array_equal

THEMES, WORDS = 4, 60
NEW_WORDS = ["mandela", "soweto"]
WAYS = {
    "sampler": ("lda train", {"sweeps": 30}, {"sweeps": 30}),
    "svi": ("lda train", {"sweeps": 30}, {"epochs": 5}),
    "stream": ("lda train", {"online": True, "batch": 10}, {"online": True, "batch": 10}),
    "stream after the sampler": ("lda train", {"sweeps": 30}, {"online": True, "batch": 20}),
    "hdp": ("hdp train", {"sweeps": 40}, {"online": True, "batch": 20}),
    "hdp by svi": ("hdp train", {"online": True, "batch": 10}, {"online": True, "batch": 10}),
}


def word(theme, rank):
    return f"theme{'abcd'[theme]}{rank}x"


def texts(seed, documents=400, more=()):
    """Each is of one theme. `more` are words of the first."""
    rng = np.random.default_rng(seed)
    odds = 1 / (np.arange(WORDS) + 1) ** 1.3
    return [
        " ".join([word(d % THEMES, rank) for rank in rng.choice(WORDS, 100, p=odds / odds.sum())])
        + (" " + " ".join(more) if d % THEMES == 0 else "")
        for d in range(documents)
    ]


def imported(name, lines, **flags):
    Path("texts.txt").write_text("\n".join(lines))
    run("corpus import", "texts.txt", output=name, overwrite=True, format="lines", **flags)
    return name


def train(corpus, command="lda train", **flags):
    return run(
        command, corpus, **{"output": "m.h5", "overwrite": True, "topics": THEMES, "threads": 1} | flags
    ).report


def go_on(corpus, command="lda train", **flags):
    return train(corpus, command, **{"from": "old-model.h5"} | flags)


@pytest.fixture(autouse=True)
def corpora(in_scratch_folder):
    imported("old.h5", texts(0))
    imported("new.h5", texts(1, more=NEW_WORDS), min_documents=14)  # which drops some of the old words
    train("old.h5", output="old-model.h5", sweeps=30)


def words_of(name):
    return list(read(name)["vocabulary"])


@pytest.mark.parametrize("way", WAYS)
def test_new_words_follow_the_old_ones_and_join_their_theme(way):
    command, first, second = WAYS[way]
    train("old.h5", command, output="old-model.h5", **first)
    assert go_on("new.h5", command, **second)["new_words"] == 2
    old_words, words = words_of("old.h5"), words_of("m.h5")
    assert set(old_words) - set(words_of("new.h5")) and words == old_words + NEW_WORDS
    topics = read("m.h5")["lambda"]
    home = topics[:, words.index(word(0, 0))].argmax()
    assert_array_equal(topics[:, -2:].argmax(axis=0), home)
    assert_allclose(topics[home, -2:], 100, rtol=0.5)

    # The same as if the documents had been imported with those words in the first place.
    counts, own_words = load_corpus("new.h5")[:2]
    ids = np.array([words.index(one) for one in own_words])
    rows = (
        " ".join([str(row.nnz), *(f"{v}:{n}" for v, n in zip(ids[row.indices], row.data, strict=True))])
        for row in counts
    )
    Path("counts.ldac").write_text("\n".join(rows))
    Path("words.txt").write_text("\n".join(words))
    run("corpus import", "counts.ldac", vocabulary="words.txt", output="joint.h5")
    go_on("joint.h5", command, output="joint-model.h5", **second)
    assert_array_equal(read("joint-model.h5")["lambda"], topics)


def test_each_word_has_its_old_and_its_new_tokens():
    go_on("new.h5", sweeps=20)
    model, words = read("m.h5"), words_of("m.h5")
    expected = np.zeros(len(words))
    for name in ("old.h5", "new.h5"):
        counts, own_words = load_corpus(name)[:2]
        expected[[words.index(one) for one in own_words]] += np.ravel(counts.sum(axis=0))
    assert_allclose((model["lambda"] - model["eta"]).sum(axis=0), expected, rtol=1e-3)
    assert_allclose(model["eta"][-2:], np.median(read("old-model.h5")["eta"]), rtol=0.05)


def test_the_new_model_reads_the_old_and_the_new_corpus():
    imported("held.h5", texts(2, 80, NEW_WORDS))
    trained = go_on("new.h5", sweeps=20, validation="held.h5")
    score = run("topics eval", "m.h5", "held.h5").report["heldout_log_likelihood"]
    assert_allclose(trained["validation"][-1]["heldout_log_likelihood"], score, rtol=1e-5)
    run("corpus filter", "held.h5", like="m.h5", output="like.h5")
    assert score == run("topics eval", "m.h5", "like.h5").report["heldout_log_likelihood"]
    for name in ("old.h5", "new.h5"):
        run("corpus filter", name, like="m.h5", output="like.h5", overwrite=True)
        for corpus, output in ((name, "a.npy"), ("like.h5", "b.npy")):
            run("topics infer", "m.h5", corpus, output=output, overwrite=True)
        assert_array_equal(np.load("a.npy"), np.load("b.npy"))
        run("topics report", "m.h5", name, output="r.html", overwrite=True)
    with pytest.raises(InputError, match="training documents"):
        run("topics eval", "m.h5", "new.h5")
    with pytest.raises(InputError, match="lacks 1 of its words, such as 'zebra'"):
        run("topics eval", "m.h5", imported("other.h5", texts(3, 80, ["zebra"])))
    with pytest.raises(InputError, match="does not have the vocabulary"):
        run("topics eval", "old-model.h5", imported("other.h5", texts(3, 80)))


@pytest.mark.parametrize("flags", [{"method": "gibbs"}, {"epochs": 2}, {"online": True, "batch": 20}])
def test_a_run_with_new_words_resumes_without_the_old_model(flags):
    go_on("new.h5", output="whole.h5", steps=12, **flags)
    go_on("new.h5", steps=5, **flags)
    Path("old-model.h5").unlink()
    go_on("new.h5", steps=12, resume=True, **flags)
    assert_array_equal(read("m.h5")["lambda"], read("whole.h5")["lambda"])


def test_ranks_and_shards_change_no_bit(succeed):
    code = """
        for name, flags in {{"a": {{"sweeps": 8}}, "b": {{"epochs": 2}}, "c": {{"online": True}}}}.items():
            flags |= {{"from": "old-model.h5", "topics": 4, "device": "cpu"}}
            infogeo.run("lda train", "new.h5", output=name + "{}.h5", **flags)
    """
    succeed(code.format(1))
    succeed(code.format(3), 3, INFOGEO_REPLICATED_CELLS="0")
    for name in "abc":
        assert_array_equal(read(f"{name}1.h5")["lambda"], read(f"{name}3.h5")["lambda"])


def test_old_documents_are_known_under_another_vocabulary():
    grown = imported("again.h5", texts(0) + texts(1, 100, NEW_WORDS), min_documents=1)
    with pytest.raises(InputError, match="training documents"):
        go_on(grown)
    with pytest.raises(InputError, match="training documents"):
        go_on(imported("pruned.h5", texts(0)[:200], min_documents=20))
    go_on(grown, allow_seen=True, sweeps=1)
    with h5py.File("old-model.h5", "r+") as file:  # as earlier releases left it
        del file["state/opening_hashes"]
    with pytest.raises(InputError, match="training documents"):
        go_on(grown)


@pytest.mark.parametrize("flags", [{"sweeps": 2}, {"online": True}])
def test_a_model_remembers_the_documents_of_the_one_that_it_continues(flags):
    with pytest.raises(InputError, match="training documents"):
        go_on("new.h5", validation="old.h5", **flags)
    go_on("new.h5", **flags)
    go_on("new.h5", resume=True, **({"epochs": 2, "online": True} if "online" in flags else {"sweeps": 4}))
    for seen in ("old.h5", "new.h5"):
        with pytest.raises(InputError, match="training documents"):
            run("topics eval", "m.h5", seen)
    with pytest.raises(InputError, match="training documents"):
        train("old.h5", output="again.h5", **flags, **{"from": "m.h5"})
    run("topics eval", "m.h5", imported("unseen.h5", texts(2), like="m.h5"))


def test_stems_are_matched_whichever_word_shows_them():
    def lines(seed, ending):
        return [f"{line} walk{ending}" if d % THEMES == 0 else line for d, line in enumerate(texts(seed))]

    train(imported("old.h5", lines(0, "ing"), stem="english"), output="old-model.h5", sweeps=5)
    assert go_on(imported("new.h5", lines(1, "ed"), stem="english"), sweeps=5)["new_words"] == 0
    assert words_of("m.h5") == words_of("old.h5")
    run("topics infer", "m.h5", "new.h5", output="theta.npy")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"stem": "english"}, "stem was none and is now english"),
        ({"tokens": "spaces"}, "tokens was words and is now spaces"),
    ],
)
def test_words_that_were_cut_otherwise_are_refused(flags, message):
    with pytest.raises(InputError, match=message):
        go_on(imported("other.h5", texts(1, more=NEW_WORDS), **flags))


def test_numbered_and_foreign_words_are_refused():
    with pytest.raises(InputError, match="only numbered"):
        go_on(load_corpus("new.h5")[0])
    with pytest.raises(InputError, match="hardly a word in common"):
        go_on(imported("other.h5", [line.replace("theme", "thema") for line in texts(1)]))
