"""Seed words as a lasting prior, for both methods."""

import os
from pathlib import Path

import h5py
import infogeo
import numpy as np
import pytest
from infogeo import LDA, InputError, read, run
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_matrix

THEMES, WORDS, TOPICS = 10, 20, 6
VOCABULARY = [f"t{theme}w{rank}" for theme in range(THEMES) for rank in range(WORDS)]
# The smallest two themes, which too few topics would not spend one on, by words that are not their commonest.
SEEDS = "t9w6 t9w8\nt8w5 t8w7 t8w9\n"
METHODS = {
    "sampler": {"sweeps": 200},
    "svi": {"method": "svi"},
    "random start": {"start": "random", "topics": 12},  # with too few topics, it mixes themes
    "full batch": {"full_batch": True, "epochs": 30},
}


def planted(seed=0, documents=500):
    rng = np.random.default_rng(seed)
    truth = np.kron(np.eye(THEMES), 1 / (np.arange(WORDS) + 4))
    sizes = np.array([6] * 8 + [1.5] * 2)
    proportions = (
        0.9 * np.eye(THEMES)[rng.choice(THEMES, documents, p=sizes / sizes.sum())] + 0.1 * sizes / sizes.sum()
    )
    return csr_matrix(rng.multinomial(40, proportions @ (truth / truth.sum(axis=1, keepdims=True))))


def save(counts, name):
    rows = (
        " ".join([str(row.nnz), *(f"{v}:{n}" for v, n in zip(row.indices, row.data, strict=True))])
        for row in counts
    )
    Path("counts.ldac").write_text("\n".join(rows))
    Path("words.txt").write_text("\n".join(VOCABULARY))
    run("corpus import", "counts.ldac", vocabulary="words.txt", output=name)


@pytest.fixture(autouse=True)
def corpus(in_scratch_folder):
    save(counts := planted(), "c.h5")
    Path("seeds.txt").write_text(SEEDS)
    return counts


def train(corpus="c.h5", **flags):
    usual = {"output": "m.h5", "overwrite": True, "topics": TOPICS, "seed_words": "seeds.txt", "threads": 1}
    return run("lda train", corpus, **usual | flags).report


def seeds_of(name="m.h5"):
    with h5py.File(name) as file:
        return {(int(k), file["vocabulary"][v].decode()) for k, v in file["seeds/cells"]}


def tokens_by_topic(name):
    """What /lambda has besides its priors."""
    with h5py.File(name) as file:
        counts = file["lambda"][:].astype(float) - file["eta"][:]
        counts[tuple(file["seeds/cells"][:].T)] -= file["seeds/counts"][:]
    return counts


def theme_share(topic, theme):
    """Of the topic's words that are no seeds, the share that is of this theme."""
    others = np.where(np.isin(VOCABULARY, SEEDS.split()), 0, topic)
    return others.reshape(THEMES, WORDS)[theme].sum() / others.sum()


def assert_same_numbers(first, second):
    a, b = read(first).arrays, read(second).arrays
    for name in ("lambda", "alpha", "eta", "trace"):
        assert_array_equal(a[name], b[name], name)


@pytest.mark.parametrize("method", METHODS)
def test_a_seeded_topic_keeps_its_seeds_and_gathers_their_theme(method):
    for seed in range(10):
        train(seed=seed, **METHODS[method])
        topics = read("m.h5")["lambda"]
        for k, (line, theme) in enumerate(zip(SEEDS.splitlines(), (9, 8), strict=True)):
            assert set(line.split()) <= {VOCABULARY[v] for v in np.argsort(-topics[k])[:5]}
            tokens = tokens_by_topic("m.h5").reshape(-1, THEMES, WORDS)[:, theme].sum(axis=1)
            assert tokens[k] > 0.7 * tokens.sum()
            assert theme_share(topics[k], theme) > 0.5


def test_without_seeds_those_themes_get_no_topic():
    train(seed_words=None, sweeps=200)
    assert max(theme_share(topic, 9) for topic in read("m.h5")["lambda"]) < 0.5


def test_unseeded_topics_are_still_all_found_and_the_priors_learned():
    for seed in range(5):
        train(topics=THEMES, sweeps=120, seed=seed)
        model = read("m.h5")
        assert all(
            max(theme_share(topic, theme) for topic in model["lambda"]) > 0.6 for theme in range(THEMES)
        )
        assert model["alpha"][:2].max() < model["alpha"][2:].min() and np.ptp(model["eta"]) > 0


@pytest.mark.parametrize("method", ["sampler", "full batch"])
def test_the_prior_is_in_lambda_but_not_in_the_shares(corpus, method):
    train(seed_strength=2, **METHODS[method])
    with h5py.File("m.h5") as file:
        totals = np.bincount(file["seeds/cells"][:, 0], file["seeds/counts"][:])
        assert "inherited" not in file["state"]
    assert_allclose(totals, 2 * corpus.sum() / TOPICS, rtol=1e-6)
    counts = tokens_by_topic("m.h5")
    assert_allclose(counts.sum(axis=0), np.ravel(corpus.sum(axis=0)), rtol=0.02, atol=0.1)
    shares = [topic["share"] for topic in run("topics show", "m.h5").report["topics"]]
    assert_allclose(shares, counts.sum(axis=1) / counts.sum(), atol=1e-5)


@pytest.mark.parametrize("method", METHODS)
def test_a_resumed_run_has_the_same_bits_and_needs_the_same_words(method):
    flags = METHODS[method] | {"method": "gibbs" if method == "sampler" else "svi"}
    train(output="whole.h5", steps=30, **flags)
    train(steps=11, **flags)
    Path("seeds.txt").write_text("t9w6 t9w8\n")
    with pytest.raises(InputError, match="other seed words"):
        train(steps=20, resume=True, **flags)
    Path("moved.txt").write_text(SEEDS.replace("t9w6 t9w8", "T9W8, t9w6"))
    train(steps=20, resume=True, seed_words="moved.txt", **flags)
    train(steps=30, resume=True, seed_words=None, **flags)
    assert_same_numbers("whole.h5", "m.h5")


def test_seeds_cannot_join_a_run_or_change_their_strength():
    train(sweeps=4)
    with pytest.raises(InputError, match="seed_strength"):
        train(sweeps=8, resume=True, seed_strength=0.5)
    train(sweeps=4, seed_words=None)
    with pytest.raises(InputError, match="without the seed words"):
        train(sweeps=8, resume=True)
    with pytest.raises(InputError, match="seed_strength needs seed_words"):
        train(seed_words=None, seed_strength=1)


EVERY_WAY = """
    ways = [dict(sweeps=24), dict(epochs=3), dict(full_batch=True, epochs=3, start="random")]
    for name, flags in zip("abc", ways):
        flags |= dict(output=name + "{}.h5", device="cpu")
        infogeo.run("lda train", "c.h5", topics=6, seed_words="seeds.txt", **flags)
"""


def test_ranks_and_shards_change_no_bit(succeed):
    succeed(EVERY_WAY.format(1))
    succeed(EVERY_WAY.format(3), 3, INFOGEO_REPLICATED_CELLS="0", INFOGEO_WEIGHT_CELLS="1000")
    for name in "abc":
        assert_same_numbers(f"{name}1.h5", f"{name}3.h5")


@pytest.mark.skipif("INFOGEO_EMULATED_MODULE" not in os.environ, reason="needs the CUDA emulator")
def test_an_emulated_gpu_finds_the_seeded_topics_of_the_cpu(succeed):
    code = """
        for name, flags in dict(a=dict(sweeps=6), b=dict(epochs=1, start="random")).items():
            for device, ending in (("cpu", "-cpu.h5"), ("cuda", ".h5")):
                flags |= dict(output=name + ending, device=device)
                infogeo.run("lda train", "c.h5", topics=6, seed_words="seeds.txt", **flags)
    """
    succeed(code, INFOGEO_CUDA_MODULE=os.environ["INFOGEO_EMULATED_MODULE"])
    for name in "ab":
        for ours, theirs in zip(
            read(f"{name}.h5")["lambda"][:2], read(f"{name}-cpu.h5")["lambda"], strict=False
        ):
            assert np.corrcoef(ours, theirs)[0, 1] > 0.98


@pytest.mark.parametrize("flags", [{"sweeps": 40}, {"epochs": 5}, {"online": True}])
def test_a_continued_model_keeps_its_seeds_at_the_same_strength(corpus, flags):
    save(planted(1, 1000), "next.h5")
    train(output="old.h5", sweeps=60, seed_strength=0.2)
    train("next.h5", seed_words=None, **{"from": "old.h5"}, **flags)
    assert seeds_of() == seeds_of("old.h5")
    with h5py.File("m.h5") as file:
        assert_allclose(file["seeds/counts"][:].sum(), 2 * 0.2 * 3 * corpus.sum() / TOPICS, rtol=1e-3)
    assert_allclose(tokens_by_topic("m.h5").sum(), 3 * corpus.sum(), rtol=0.01)
    assert theme_share(read("m.h5")["lambda"][0], 9) > 0.5

    Path("other.txt").write_text("\nt8w0\n")
    train("next.h5", seed_words="other.txt", **{"from": "old.h5"}, **flags)
    assert seeds_of() == {(1, "t8w0")}
    assert_allclose(tokens_by_topic("m.h5").sum(), 3 * corpus.sum(), rtol=0.01)


def test_a_sweep_keeps_the_seeded_topics_first_and_its_consensus_can_be_continued():
    run(
        "topics sweep",
        "c.h5",
        output="study",
        topics="6",
        seeds=2,
        sweeps=40,
        seed_words="seeds.txt",
        threads=1,
    )
    consensus = "study/consensus.h5"
    assert theme_share(read(consensus)["lambda"][0], 9) > 0.5
    save(planted(1), "next.h5")
    train("next.h5", seed_words=None, sweeps=20, **{"from": consensus})
    assert seeds_of() == seeds_of(consensus) and theme_share(read("m.h5")["lambda"][0], 9) > 0.5
    with pytest.raises(InputError, match="consensus of several runs"):
        train("next.h5", online=True, **{"from": consensus})
    with pytest.raises(InputError, match="consensus of several runs"):
        train(output=consensus, resume=True)


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbft0w0 t0w1\r\n\r\nt1w0\r\n\r\n\r\n\r\n\r\n\r\n",
        b"T0W0,t0w1,\n,,\nt1w0,,",
        b'"t0w0"; "t0w1" t0w0\n \n\tt1w0.\n',
        "t0w0\u00a0t0w1\n\nt1w0".encode("utf-16"),
    ],
)
def test_a_list_is_read_as_people_save_it(content):
    Path("seeds.txt").write_bytes(content)
    assert train(sweeps=1)["seeded_topics"] == 2
    assert seeds_of() == {(0, "t0w0"), (0, "t0w1"), (2, "t1w0")}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("t0w0\n" * 7, "line 7 has the seeds of topic 6"),
        ("t0w0\nnone such\n", "line 2.*'none', 'such'"),
        ("\n \n", "has no seed words"),
        ("sport: t0w0\n", "line 1.*label"),
        ("t0w0 t1*\n", "pattern"),
    ],
)
def test_a_bad_list_is_refused(content, message):
    Path("seeds.txt").write_text(content)
    with pytest.raises(InputError, match=message):
        train()
    assert not Path("m.h5").exists()


def test_seeds_are_folded_and_stemmed_as_the_corpus_was_and_a_missing_one_is_named():
    Path("texts.txt").write_text("Running dogs chase ponies\ncats sleep in gardens\nships sail oceans\n" * 20)
    run("corpus import", "texts.txt", output="stems.h5", stem="english", format="lines")
    Path("seeds.txt").write_text("RUNS Pony unicorn\ngarden\n")
    with pytest.warns(Warning, match="line 1: 'unicorn'"):
        assert train("stems.h5", sweeps=1)["missing_seed_words"] == ["unicorn"]
    assert {(k, word[:3]) for k, word in seeds_of()} == {(0, "run"), (0, "pon"), (1, "gar")}


def test_lists_in_memory_equal_the_file_and_may_seed_fractions(corpus):
    lists = [line.split() for line in SEEDS.splitlines()]
    model = LDA(TOPICS, sweeps=20, seed_words=lists, random_state=0).fit(corpus, vocabulary=VOCABULARY)
    train(sweeps=20)
    assert_array_equal(model.components_, infogeo.read("m.h5")["lambda"])
    model = LDA(TOPICS, seed_words=lists, random_state=0).fit(corpus * 0.7, vocabulary=VOCABULARY)
    assert theme_share(model.components_[0], 9) > 0.5
