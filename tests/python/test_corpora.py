"""What a corpus's files declare is heeded, and default pruning keeps what they are about."""

import gzip
import json
from pathlib import Path
from xml.sax.saxutils import escape

import h5py
import infogeo
import numpy as np
import pytest
from infogeo import InputError
from numpy.testing import assert_array_equal
from sklearn.datasets import dump_svmlight_file


def documents(name, content=None, **flags):
    """Each document's words, sorted."""
    if content is not None:
        Path(name).write_text(content)
    infogeo.run("corpus import", name, output="c.h5", overwrite=True, **flags)
    counts, words = infogeo.load_corpus("c.h5")
    return [" ".join(sorted(np.repeat(list(words), row))) for row in counts.toarray()]


def dump(language, *texts):
    spaces = '<namespace key="6">Fichier</namespace><namespace key="14">Catégorie</namespace>'
    pages = "".join(
        f"<page><title>T{k}</title><ns>0</ns><id>{k}</id><revision><text>{escape(text)}</text></revision></page>\n"
        for k, text in enumerate(texts)
    )
    about = f"<siteinfo><namespaces>{spaces}</namespaces></siteinfo>"
    return f'<mediawiki xml:lang="{language}">\n{about}\n{pages}</mediawiki>\n'


@pytest.mark.parametrize(
    ("language", "text", "words"),
    [
        (
            "fr",
            "[[Fichier:a.jpg|vignette|redresse=1.2|Tour Eiffel|gauche]] or [[Category:Tours]]",
            "eiffel or tour",
        ),
        ("de", "[[Bild:a.png|miniatur|220px|Alter Turm]] see not", "alter not see turm"),
        ("zh", "[[文件:a.png|缩略图|左]]-{zh-tw:電腦; zh-cn:电脑}- 猫[[分类:动物]]", "猫 电脑"),
        ("tr", "IRMAK İZMİR", "izmir ırmak"),  # noqa: RUF001
    ],
)
def test_a_dump_of_any_language_gives_what_a_reader_sees(language, text, words):
    assert documents("dump.xml", dump(language, text, "#WEITERLEITUNG [[Ziel]]")) == [words]


def test_wikiextractor_gives_articles_with_their_titles():
    content = (
        '<doc id="7" url="u?curid=7" title="Cats &amp; dogs">\nCats &amp; dogs\n\npurr &lt; bark\n</doc>\n'
    )
    assert documents("wiki_00", content * 2) == ["bark purr"] * 2
    assert infogeo.read("c.h5")["document_titles"][0] == "Cats & dogs"
    with pytest.raises(InputError, match="cut short"):
        documents("wiki_00", content[:-7])


def test_what_pythons_json_writes_is_read_and_keys_may_come_late():
    records = [{"text": "cats \ud83d purr", "score": float("inf")}, {"text": float("nan")}]
    records += [{"text": "dogs"}] * 120 + [{"text": "birds", "label": "late"}]
    found = documents("in.jsonl", "\n".join(map(json.dumps, records)))
    assert found[:3] == ["cats purr", "", "dogs"]
    assert_array_equal(infogeo.read("c.h5")["document_labels"][-2:], ["", "late"])


def test_an_h5ad_may_be_lzf_and_have_gaps():
    with h5py.File("cells.h5ad", "w") as file:
        file.create_dataset("X", data=np.tile([[2, 0], [0, 1]], (200, 1)), compression="lzf")
        for frame, names in (("obs", [f"c{k}" for k in range(400)]), ("var", ["actin", "myosin"])):
            file[f"{frame}/_index"] = names
            file[frame].attrs["_index"] = "_index"
        file["obs/stage/values"], file["obs/stage/mask"] = [3, 1] * 200, [False, True] * 200
        file["obs/kind/codes"], file["obs/kind/categories"] = [-1, 0] * 200, ["muscle"]
    for column, labels in (("stage", ["3", ""]), ("kind", ["", "muscle"])):
        assert documents("cells.h5ad", label_column=column) == ["actin actin", "myosin"] * 200
        assert_array_equal(infogeo.read("c.h5")["document_labels"], labels * 200)


def test_the_word_lists_of_gensim_and_10x_name_the_ids():
    texts = [["zebra", "yak"], ["ant", "zebra", "zebra"]]
    gensim = pytest.importorskip("gensim")
    dictionary = gensim.corpora.Dictionary(texts)
    dictionary.save_as_text("words.txt")
    gensim.corpora.MmCorpus.serialize("counts.mm", map(dictionary.doc2bow, texts))
    assert documents("counts.mm", vocabulary="words.txt") == ["yak zebra", "ant zebra zebra"]
    Path("features.tsv.gz").write_bytes(
        gzip.compress(b"".join(b"E%d\tG%d\tGene Expression\n" % (k, k) for k in range(3)))
    )
    assert documents("counts.mm", vocabulary="features.tsv.gz") == ["G0 G1", "G1 G1 G2"]


@pytest.mark.parametrize(
    "words", ["names\nant\nbee\n", '"x"\n"ant"\n"bee"\n', ",0\n0,ant\n1,bee\n", '{\n "ant": 0,\n "bee": 1\n}']
)
def test_a_vocabulary_with_a_header_shifts_no_word(words):
    Path("words.csv").write_text(words)
    with pytest.raises(InputError, match="header"):
        documents(
            "c.mm", "%%MatrixMarket matrix coordinate integer general\n1 2 1\n1 1 3\n", vocabulary="words.csv"
        )


@pytest.mark.parametrize("zero_based", [True, False])
def test_svmlight_ids_count_as_declared_or_are_refused(zero_based):
    Path("words.txt").write_text("ant\nbee\ncat\ndog\n")
    counts = np.array([[0, 2, 0, 0], [0, 1, 1, 0]])
    dump_svmlight_file(counts, [1, 2], "declared", zero_based=zero_based, comment="from the second survey")
    assert documents("declared", vocabulary="words.txt") == ["bee bee", "bee cat"]
    dump_svmlight_file(counts, [1, 2], "bare.svm", zero_based=zero_based)
    with pytest.raises(InputError, match="first_id"):
        documents("bare.svm", vocabulary="words.txt")


def test_pruning_drops_filler_but_keeps_a_main_theme():
    rng = np.random.default_rng(0)
    themes = [[f"{name}{letter}" for letter in "abcdefgh"] for name in ("sport", "money", "music")]
    lines = [" ".join(rng.choice(themes[theme], 20)) for theme in rng.choice(3, 300, p=[0.8, 0.1, 0.1])]
    assert documents("in.txt", "\n".join(lines)) == [" ".join(sorted(line.split())) for line in lines]
    lines = ["said " + " ".join(rng.choice(themes[k % 3], 20)) for k in range(300)]
    assert "said" not in " ".join(documents("in.txt", "\n".join(lines)))


def test_a_repeated_flag_adds_overrides_or_is_refused(program):
    Path("t.csv").write_text("head,body\nthe cats purr,dogs bark\n")
    Path("more.txt").write_text("purr\n")
    line = "corpus import t.csv -o c.h5 --text-column head --text-column body"
    program(f"{line} --stop-words english --stop-words more.txt --threads 2 --threads 1")
    assert sorted(infogeo.load_corpus("c.h5")[1]) == ["bark", "cats", "dogs"]
    for twice in ("--label-column head --label-column body", "--max-terms 1 --max-terms 2"):
        with pytest.raises(Exception, match="exit status 2"):
            program(f"{line} --overwrite {twice}")


def test_a_folder_names_all_its_odd_files_at_once():
    Path("d").mkdir()
    Path("d/a.txt.gz").write_bytes(gzip.compress(b"cats"))
    Path("d/b.txt").write_text("dogs")
    Path("d/y.txt").write_bytes(b"caf\xe9")
    Path("d/z.pdf").write_text("%PDF")
    with pytest.raises(InputError, match=r"(?s)y\.txt.*z\.pdf.*2 of the 4 files"):
        documents("d")
    assert documents("d", match="*.txt", exclude="y*") == ["cats", "dogs"]
