"""Writes a made-up Wikipedia dump: bzip2 with a stream for each 100 pages, as the multistream dumps are.

Words follow Zipf's law with a steeper tail and no last word (Gerlach and Altmann, 2013), so the vocabulary
keeps growing. Articles have log-normal lengths, repeat their own words, and hold phrases and markup.
"""

import argparse
import bz2
import functools
import itertools
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

HEADER = """<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.10/" version="0.10" xml:lang="en">
  <siteinfo>
    <namespaces>
      <namespace key="0" case="first-letter" />
      <namespace key="6" case="first-letter">File</namespace>
      <namespace key="14" case="first-letter">Category</namespace>
    </namespaces>
  </siteinfo>
"""
PAGE = """  <page>
    <title>{title}</title>
    <ns>0</ns>
    <id>{number}</id>{redirect}
    <revision>
      <id>{revision}</id>
      <model>wikitext</model>
      <format>text/x-wiki</format>
      <text xml:space="preserve">{text}</text>
      <sha1>{digest}</sha1>
    </revision>
  </page>
"""
PAGES_PER_STREAM = 100
MEAN_WORDS = 700
CORE_WORDS = 8000  # where the law steepens
TAIL_EXPONENT = 1.77
FUNCTION_WORDS = "the of and in to a was is for as on by with that from at his it an are were which".split()  # noqa: SIM905
SYLLABLES = [
    "".join(letters)
    for letters in itertools.product("bcdfghklmnprstvw", "aeiou", ["", "n", "r", "s", "l", "st"])
]
# What stands around a word, and how often in a thousand. {1} is a number.
SETTINGS = {
    "{0}": 800,
    "{0},": 55,
    "{0}.": 40,
    "{0}.\n\n": 10,
    "[[{0}]]": 35,
    "[[{0} ({1})|{0}]]": 15,
    "''{0}''": 10,
    "{0} {1}": 15,
    "{0}.&lt;ref&gt;{{{{cite web |url=http://www.{0}.org/{1} |title={0} |date={1}}}}}&lt;/ref&gt;": 12,
    "{{{{{0}|{1}}}}}": 3,
    "\n== {0} ==\n": 4,
    "[[Category:{0}]]": 1,
}


@functools.lru_cache(maxsize=1 << 20)
def spelling(rank: int) -> str:
    """Common words are short, and one in a hundred has an accent."""
    if rank < len(FUNCTION_WORDS):
        return FUNCTION_WORDS[rank]
    word, rest, digit = "", rank + 400, 0
    while rest > 0:
        digit = (7 * rest + 11 * digit) % len(SYLLABLES)
        word += SYLLABLES[digit]
        rest //= len(SYLLABLES)
    return word.replace("e", "é") if rank % 31 == 30 else word


def draw_ranks(random: np.random.Generator, count: int) -> NDArray[np.int64]:
    core = np.log(CORE_WORDS)
    tail = 1 / (TAIL_EXPONENT - 1)
    mass = random.uniform(0, core + tail, count)
    in_tail = CORE_WORDS * ((core + tail - mass) / tail) ** -tail
    return np.minimum(np.where(mass < core, np.exp(mass), in_tail), 1e15).astype(np.int64) - 1


def article(random: np.random.Generator) -> str:
    count = 1 + int(MEAN_WORDS * random.lognormal(-0.5, 1))
    ranks = draw_ranks(random, count)
    places = np.arange(count)
    repeats = random.random(count) < 0.25
    ranks[repeats] = ranks[random.integers(0, places[repeats] + 1)]
    # One word in 16 is mostly followed by its partner, which makes a phrase.
    leads = places[:-1][(ranks[:-1] % 16 == 0) & (ranks[:-1] > 100) & (random.random(count - 1) < 0.6)]
    ranks[leads + 1] = ranks[leads] + 1
    words = [spelling(rank) for rank in ranks.tolist()]
    for place in places[random.random(count) < 0.15].tolist():
        words[place] = words[place].capitalize()
    forms = list(SETTINGS)
    chosen = random.choice(len(forms), count, p=np.array(list(SETTINGS.values())) / 1000)
    numbers = random.integers(1, 2030, count)
    for place in np.flatnonzero(chosen).tolist():
        words[place] = forms[chosen[place]].format(words[place], numbers[place])
    return " ".join(words)


def stream(index: int) -> tuple[int, bytes]:
    """Its size as text, and its bytes."""
    random = np.random.default_rng(index)
    pages = []
    for number in range(index * PAGES_PER_STREAM + 1, (index + 1) * PAGES_PER_STREAM + 1):
        title = " ".join(spelling(rank).capitalize() for rank in draw_ranks(random, 3).tolist())
        redirects = random.random() < 0.5
        pages.append(
            PAGE.format(
                title=title,
                number=number,
                redirect=f'\n    <redirect title="{title}" />' if redirects else "",
                revision=random.integers(10**9),
                text=f"#REDIRECT [[{title}]]" if redirects else article(random),
                digest=random.bytes(16).hex(),
            )
        )
    text = "".join(pages).encode()
    return len(text), bz2.compress(text)


def streams(size: float) -> Iterator[bytes]:
    yield bz2.compress(HEADER.encode())
    with ProcessPoolExecutor() as pool:
        for first in itertools.count(0, 64):
            for length, packed in pool.map(stream, range(first, first + 64)):
                yield packed
                if (size := size - length) <= 0:
                    yield bz2.compress(b"</mediawiki>\n")
                    return


def write_dump(path: Path, megabytes: float) -> None:
    with path.open("wb") as file:
        file.writelines(streams(megabytes * 1e6))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--megabytes", type=float, default=2000, help="of XML")
    options = parser.parse_args()
    write_dump(options.output, options.megabytes)
