import re
from pathlib import Path

import infogeo
import pytest

TOP = Path(__file__).resolve().parents[2]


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
    blocks = re.findall(r"```python\n(.*?)```", (TOP / page).read_text(), re.DOTALL)
    assert blocks
    names = {}
    for block in blocks:
        exec(compile(block, page, "exec"), names)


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
    ):
        for name in set(module.__all__) - {"IN_MEMORY"}:
            assert getattr(module, name).__doc__, name
