"""Stop words of other languages, stems shown as words, and vocabularies that grow."""
# ruff: noqa: RUF001, SIM905

import itertools
import subprocess
import sys
from pathlib import Path

import h5py
import infogeo
import numpy as np
import pytest
from conftest import TOP
from infogeo import InputError
from numpy.testing import assert_array_equal

FUNCTION_WORDS = {
    "english": "the of and to in is that it was for with are this from they have",
    "german": "der die und das ist nicht zu sie es den sich von mit werden auch eine",
    "french": "de la le et les des en un une que est dans pour qui avec nous",
    "russian": "не на что он как но из по все она так его только было когда если",
    "greek": "και το να της του την από για με που είναι στην δεν αυτό μετά αλλά",
    "unknown": "nie się na że do jak po tak od już czy był przez tylko oraz aby",  # Polish has no list
}
SYLLABLES = [a + b for a in "bdgklmprst" for b in "aiou"]
THEMES = np.reshape(
    ["".join(parts) + "x" for parts in itertools.product(SYLLABLES[:5], SYLLABLES[5:9], SYLLABLES[9:13])],
    (4, 20),
)


def imported(texts, output="c.h5", **flags):
    if not isinstance(texts, str):
        Path("in.txt").write_text("\n".join(texts) + "\n")
    return infogeo.run(
        "corpus import", texts if isinstance(texts, str) else "in.txt", output=output, overwrite=True, **flags
    )


def loaded(path="c.h5"):
    counts, words = infogeo.load_corpus(path)
    return counts.toarray(), list(words)


def bags(path="c.h5"):
    counts, words = loaded(path)
    return [" ".join(sorted(np.repeat(words, row))) for row in counts]


def attributes(path="c.h5"):
    return infogeo.run("info", path)


def prose(language, documents, seed=0):
    """Short texts, so that no function word is in half of them."""
    random = np.random.default_rng(seed)
    fillers = FUNCTION_WORDS[language].split()
    return [
        " ".join([*random.choice(fillers, 6), *random.choice(THEMES[k % 4], 6)]) for k in range(documents)
    ]


@pytest.fixture
def lists():
    try:
        imported(["der hund"], stop_words="german")
    except InputError:
        pytest.skip("this build has no lists of stop words")


@pytest.mark.parametrize("documents", [120, 1000])
@pytest.mark.parametrize("language", FUNCTION_WORDS)
def test_function_words_go_by_default_with_or_without_a_list(language, documents):
    report = imported(prose(language, documents))
    assert set(loaded()[1]) == set(THEMES.flat)
    assert report["language"] in (language, "unknown") and attributes()["language"] == report["language"]
    assert {each["word"] for each in report["dropped_words"]} <= set(FUNCTION_WORDS[language].split())
    counts, words = loaded()
    assert report["kept_words"][0] == {"word": words[0], "tokens": counts.sum(0).max()}


def test_text_without_function_words_loses_nothing():
    random = np.random.default_rng(0)
    words = ["".join(letters) for letters in itertools.product("bcdfg", "qxz", "hjk")]
    weights = 1 / np.arange(5, 5 + len(words))
    report = imported([" ".join(random.choice(words, 6, p=weights / weights.sum())) for _ in range(500)])
    assert set(loaded()[1]) == set(words) and report["language"] is None


@pytest.mark.parametrize(
    ("language", "text", "left"),
    [
        ("arabic", "الكتاب في البيت", "البيت الكتاب"),
        ("catalan", "el gos amb una pilota", "gos pilota"),
        ("danish", "hunden og katten", "hunden katten"),
        ("dutch", "het huis van een hond", "hond huis"),
        ("finnish", "koira ja kissa ovat", "kissa koira"),
        ("french", "le chien dans une maison", "chien maison"),
        ("de", "Der Hund, dass the", "hund the"),
        ("greek", "Η ΟΔΟΣ ΑΠΟ την οδός, της οδός", "οδός οδός οδός"),
        ("hindi", "किताब और नदी", "किताब नदी"),
        ("hungarian", "egy kutya és macska", "kutya macska"),
        ("indonesian", "anjing dan kucing yang", "anjing kucing"),
        ("italian", "il cane della casa", "cane casa"),
        ("norwegian", "hunden og ikke katten", "hunden katten"),
        ("portuguese", "uma casa não tem gato", "casa gato"),
        ("romanian", "câine și pisică", "câine pisică"),
        ("russian", "Её кот и ещё собака", "кот собака"),
        ("spanish", "el perro de la casa", "casa perro"),
        ("swedish", "hunden och katten är", "hunden katten"),
        ("Turkish", "IŞIK VE BİR ışık İÇİN", "ışık ışık"),
    ],
)
def test_a_named_language_gives_its_stop_words_and_its_letter_case(lists, language, text, left):
    imported([text], language=language)
    assert bags() == [left]
    imported([text], "again.h5", like="c.h5")
    assert bags("again.h5") == [left]


def test_an_unknown_language_is_refused():
    with pytest.raises(InputError, match="as in german"):
        imported(["der hund"], language="germn")


def test_a_mixed_corpus_keeps_what_is_a_word_in_its_main_language(lists):
    english = [text + " war" * (k % 4 == 0) for k, text in enumerate(prose("english", 400))]
    german = [text + " war" * (k % 4 == 0) for k, text in enumerate(prose("german", 60))]
    assert imported(english + german)["language"] == "english,german"
    assert set(loaded()[1]) == {*THEMES.flat, "war"}
    assert imported(english + german[:2])["language"] == "english"


def test_a_language_without_a_list_is_noticed_beside_english():
    assert imported(prose("english", 400) + prose("unknown", 300))["language"] == "unknown,english"
    assert set(loaded()[1]) == set(THEMES.flat)


def test_a_stemmer_implies_its_language_and_stems_are_shown_as_words(lists):
    report = imported(["Die Häuser und meine Meinung", "Haus der Häuser"], stem="german")
    assert bags() == ["häuser meinung", "häuser häuser"] and report["language"] == "german"
    assert "meine" in [each["word"] for each in report["dropped_words"]]
    infogeo.run("lda train", "c.h5", output="model.h5", topics=2, sweeps=2)
    imported(["mein Hauses Meinungen"], "later.h5", like="model.h5")
    assert bags("later.h5") == ["häuser meinung"]


ENDINGS = ["", *"s es en er ing ed a o i e ar os ene issa lar ok ul ами ов ы ες ων ों ات ներ ுக்கு ען".split()]
ROOTS = "univers nation kitap talo ház книг ανθρωπ किताब كتاب տուն வீடு בוך".split()


def inflected(documents):
    random = np.random.default_rng(1)
    roots = random.integers(len(ROOTS), size=(documents, 20))
    # Each root is followed by the next, so that there are phrases.
    pairs = np.stack([roots, (roots + 1) % len(ROOTS)], axis=2)
    weights = random.dirichlet(np.full(len(ENDINGS), 0.3))
    return [
        ". ".join(" ".join(ROOTS[k] + random.choice(ENDINGS, p=weights) for k in pair) for pair in row)
        for row in pairs
    ]


def test_every_stemmer_maps_text_the_same_way_again():
    usage = subprocess.run(
        [sys.executable, "-m", "infogeo", "corpus", "import", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    stemmers = usage.stdout.split("--stem ")[1].split()[0].split("|")[1:]
    assert len(stemmers) > 15
    texts = inflected(150)
    written = {word.strip(".") for text in texts for word in text.split()}
    for stemmer in stemmers:
        imported(texts, stem=stemmer, phrases=True, phrase_threshold=0.1, stop_words="none")
        counts, words = loaded()
        assert any("_" in word for word in words), stemmer
        assert {part for word in words for part in word.split("_")} <= written, stemmer
        imported("in.txt", "again.h5", like="c.h5")
        assert_array_equal(loaded("again.h5")[0], counts, stemmer)


def test_a_phrase_is_shown_as_it_is_mostly_written():
    imported(
        [
            "United States, unit. unit, state. state " + " ".join(f"w{k}x{j}" for j in range(40))
            for k in range(9)
        ],
        stem="english",
        phrases=True,
        phrase_threshold=0.3,
    )
    assert {"united_states", "unit", "state"} <= set(loaded()[1])


def test_vocabularies_that_hold_stems_still_map_text():
    imported(["universities running", "university"], stem="english")
    infogeo.run("corpus export", "c.h5", output="out.mm")
    with h5py.File("c.h5", "r+") as file:  # as release 0.1.0 wrote it
        del (
            file["vocabulary"],
            file.attrs["vocabulary_shows"],
            file.attrs["letter_case"],
            file.attrs["language"],
        )
        file["vocabulary"] = np.array([b"univers", b"run"])
    imported(["runs universal cats"], "later.h5", like="c.h5", new_words=True)
    assert loaded("later.h5")[1] == ["univers", "run", "cat"] and bags("later.h5") == ["cat run univers"]

    Path("stems.txt").write_text("univers\nrun\n")
    for vocabulary in ("stems.txt", "out.mm.vocab"):
        imported(["running runs university universities"], "listed.h5", stem="english", vocabulary=vocabulary)
        assert loaded("listed.h5")[0].tolist() == [[2, 2]]

    imported(["runs runs university"], "own.h5", stem="english")
    infogeo.run("corpus filter", "own.h5", output="filtered.h5", like="c.h5")
    assert bags("filtered.h5") == ["run run univers"]


def test_stems_are_shown_alike_on_any_ranks_and_after_a_stop():
    texts = [text + " " * 9000 for text in inflected(600)]
    for name, part in (("a.txt", texts[:300]), ("b.txt", texts[300:])):
        Path(name).write_text("\n".join(part) + "\n")
    imported(texts, stem="german", phrases=True, phrase_threshold=0.1, threads=3)
    job = [
        sys.executable,
        "-m",
        "infogeo",
        "corpus",
        "import",
        "a.txt",
        "b.txt",
        "-o",
        "r.h5",
        "--resume",
        "--threads=1",
    ]
    flags = ["--stem=german", "--phrases", "--phrase-threshold=0.1", "--time-limit=0.001s"]
    assert subprocess.run([*job, *flags], check=False).returncode == 75
    subprocess.run([TOP / "jobs/mpirun-here.sh", "-n", "2", *job], check=True)
    assert loaded("r.h5")[1] == loaded()[1]
    assert_array_equal(loaded("r.h5")[0], loaded()[0])


@pytest.mark.parametrize("language", ["english", "german", "unknown"])
def test_new_words_follow_the_old_ones_and_bring_no_stop_words_back(language):
    imported([text + " said" for text in prose(language, 400)])
    old = loaded()[1]
    later = [
        text + " said" + " mandela" * (k % 3 == 0) + " freed" * (k % 5 == 0)
        for k, text in enumerate(prose(language, 90, 1))
    ]
    report = imported(later, "plain.h5", like="c.h5")
    assert report["missing_words"] == [{"word": "mandela", "tokens": 30}, {"word": "freed", "tokens": 18}]
    assert report["missing_tokens"] == 48 and report["dropped_tokens"] == 48 + 7 * 90

    report = imported(later, "grown.h5", like="c.h5", new_words=True)
    counts, words = loaded("grown.h5")
    assert words == [*old, "mandela", "freed"] and report["new_terms"] == 2
    assert_array_equal(counts[:, :-2], loaded("plain.h5")[0])
    imported(later, "third.h5", like="grown.h5", new_words=True)
    assert loaded("third.h5")[1] == words
    imported(later, "fewer.h5", like="c.h5", new_words=True, min_documents=20)
    assert loaded("fewer.h5")[1] == [*old, "mandela"]


def test_new_words_of_stems_of_a_filter_and_of_counts():
    Path("stop.txt").write_text("the\nboring\n")
    imported(["the cats run", "boring cats"], stem="english", stop_words="stop.txt")
    Path("stop.txt").unlink()
    later = ["the boring cat sees dogs", "dogs dog"]
    imported(later, "grown.h5", like="c.h5", new_words=True)
    assert loaded("grown.h5")[1] == ["cats", "run", "dogs", "sees"]

    imported(later, "own.h5", stem="english", stop_word="boring")
    infogeo.run("corpus filter", "own.h5", output="filtered.h5", like="c.h5", new_words=True)
    assert loaded("filtered.h5")[1] == loaded("grown.h5")[1] and bags("filtered.h5") == bags("grown.h5")

    imported(["cats run"])
    Path("in.ldac").write_text("2 0:2 2:1\n")
    Path("in.ldac.vocab").write_text("dogs\nunused\nrun\n")
    imported("in.ldac", "counts.h5", like="c.h5", new_words=True)
    assert loaded("counts.h5")[1] == ["cats", "run", "dogs"] and bags("counts.h5") == ["dogs dogs run"]
    imported("in.ldac", "counts.h5")
    imported(later, "text.h5", like="counts.h5", new_words=True, max_terms=2)
    assert loaded("text.h5")[1] == ["dogs", "unused", "run", "boring", "cat"]
    imported(later, "text.h5", like="counts.h5", new_words=True)
    assert "the" not in loaded("text.h5")[1]
    with pytest.raises(InputError, match="adds to another vocabulary"):
        imported(later, new_words=True)
