import os
import re
import subprocess
from pathlib import Path

import infogeo
import pytest

TOP = Path(__file__).resolve().parents[2]


def run_examples(page, languages="python"):
    """Returns the names that they have defined."""
    blocks = re.findall(f"```({languages})\n(.*?)```", (TOP / page).read_text(), re.DOTALL)
    assert blocks
    names = {}
    for language, block in blocks:
        if language == "sh":
            subprocess.run(["bash", "-ec", block], check=True)
        else:
            exec(compile(block, page, "exec"), names)
    return names


@pytest.mark.parametrize(
    "page",
    [
        "docs/python.md",
        "docs/switching.md",
        "docs/distributions.md",
        "docs/shapes.md",
        "docs/features.md",
        "docs/policies.md",
        "docs/ica.md",
        "docs/tangents.md",
        "README.md",
    ],
)
def test_the_examples_run(page):
    run_examples(page)


def test_a_model_is_handed_over():
    pytest.importorskip("pyLDAvis")
    pytest.importorskip("anndata")
    names = run_examples("docs/hand-over.md")
    shown = names["view"].topic_info
    for topic, words in infogeo.LDA(3).fit(names["texts"]).top_words(1).items():
        assert shown[shown["Category"] == f"Topic{topic}"].nlargest(1, "logprob")["Term"].tolist() == words
    assert names["judge"].get_coherence() > 0.9
    largest = names["cells"].obsm["X_topics"].argmax(axis=1)
    assert not set(largest[0::2]) & set(largest[1::2])


@pytest.mark.skipif(not Path("/usr/share/dictd/foldoc.dict.dz").exists(), reason="needs Debian's dict-foldoc")
def test_the_tutorial_goes_from_a_table_to_a_figure(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(infogeo.__file__).parent / 'bin'}:{os.environ['PATH']}")
    monkeypatch.setenv("MPLBACKEND", "agg")
    names = run_examples("docs/tutorial-topics.md", "python|sh")
    effects, stable = names["effects"], names["stable"]
    written = names["pd"].read_csv("effects.csv")
    assert written["estimate"].tolist() == pytest.approx(effects["estimate"].tolist(), abs=1e-5)
    # Which topics are stable depends on the last bits, and so on the CPU.
    networking = effects[effects["term"] == "subject=networking"].set_index("topic")["estimate"]
    assert names["study"].topics.loc[networking > 0.1, "words"].str.contains("protocol").any()
    assert len(stable) >= 3 and (effects["lower"] > 0).any()
    assert "networking" in Path("study/report.html").read_text()
    assert Path("effects.png").read_bytes().startswith(b"\x89PNG")


def test_the_package_has_the_programs_version():
    assert f'version = "{infogeo.__version__}"' in (TOP / "pyproject.toml").read_text()


def test_all_that_is_public_has_a_docstring():
    for module in (
        infogeo,
        infogeo.spd,
        infogeo.manifold,
        infogeo.gaussian,
        infogeo.simplex,
        infogeo.family,
        infogeo.metric,
        infogeo.embedding,
        infogeo.features,
        infogeo.functions,
        infogeo.adapt,
        infogeo.policy,
        infogeo.topics,
    ):
        for name in set(module.__all__) - {"IN_MEMORY"}:
            assert getattr(module, name).__doc__, name
