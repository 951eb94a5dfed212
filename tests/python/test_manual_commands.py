"""Every line of the manual that starts the program runs, in the page's order, on small inputs."""

import bz2
import gzip
import json
import os
import re
import struct
import subprocess
import zlib
from pathlib import Path

import h5py
import infogeo
import numpy as np
import pytest
from PIL import Image

TOP = Path(__file__).resolve().parents[2]
LAUNCHER = r"(mpirun -n \d+|srun --mpi=pmix|jobs/mpirun-here.sh -n \d+) "
# test_manual.py runs the tutorial, whose commands and Python build on each other.
PAGES = [TOP / "README.md", *sorted(set(TOP.glob("docs/*.md")) - {TOP / "docs/tutorial-topics.md"})]
ROWS = 60
LABELS = np.arange(ROWS) % 2


def commands_of(page):
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)
    lines = [block.replace("\\\n", "").splitlines() for block in blocks]
    return [
        [line for line in block if re.match(f"({LAUNCHER}|for .*; do )?infogeo ", line)] for block in lines
    ]


def noise(*shape):
    return np.random.default_rng(shape).random(shape)


def covariances():
    signals = noise(ROWS, 3, 9)
    return signals @ signals.transpose(0, 2, 1)


def sentences():
    words = [a + b + c for a in ("ba", "ko", "mi", "tu") for b in ("ran", "lem", "dos") for c in "aeiou"]
    return [" ".join(np.random.default_rng(row).choice(words, 12)) for row in range(200)]


def text(content):
    opener = {".gz": gzip.open, ".bz2": bz2.open}

    def write(path):
        with opener.get(path.suffix, open)(path, "wt") as file:
            file.write(content)

    return write


def array(values):
    def write(path):
        if path.suffix == ".npy":
            np.save(path, values)
        elif path.suffix == ".csv":
            np.savetxt(path, values, delimiter=",", fmt="%.9g")
        else:
            with h5py.File(path, "w") as file:
                file["values"] = values

    return write


def table(header, row):
    return text("\n".join([header, *(row(k, *noise(ROWS, 3)[k]) for k in range(ROWS))]))


def idx(values):
    header = struct.pack(f">I{values.ndim}I", 0x800 + values.ndim, *values.shape)
    return lambda path: path.write_bytes(gzip.compress(header + values.astype(np.uint8).tobytes()))


def corpus(documents):
    return lambda path: infogeo.run(
        "corpus generate",
        output=path,
        documents=documents,
        terms=60,
        length=30,
        seed=zlib.crc32(path.name.encode()),
    )


def labelled_corpus(path):
    Path("counts.svmlight").write_text("".join(f"{k % 2} {k % 5 + 1}:2 6:1\n" for k in range(ROWS)))
    infogeo.run("corpus import", "counts.svmlight", output=path)


def photos(path):
    for k in range(4):
        (path / "ab"[k % 2]).mkdir(parents=True, exist_ok=True)
        Image.fromarray((255 * noise(40 + k, 40)).astype(np.uint8)).save(path / "ab"[k % 2] / f"{k}.png")


def folder_of_texts(path):
    path.mkdir()
    (path / "1.txt").write_text(sentences()[0])


def simulator(path):
    path.write_text("#!/bin/sh\nwhile read -r _; do echo 1; done\n")
    path.chmod(0o755)


def made_by(command, *arguments, **settings):
    def write(path):
        for name in arguments:
            INPUTS[name](Path(name))
        infogeo.run(command, *arguments, output=path, **settings)

    return write


ARTICLES = "".join(
    f"<page><title>{k}</title><ns>0</ns><id>{k}</id><revision><text>{line * 5}</text></revision></page>"
    for k, line in enumerate(sentences() * 51)  # the manual holds out 10,000
)
MEASURES = table("length,width,kind,grape", lambda k, x, y, _: f"{x},{y},{k % 2},{k % 2}")
INPUTS = {
    "articles.txt.gz": text("\n".join(sentences())),
    "enwiki-latest-pages-articles.xml.bz2": text(f"<mediawiki>{ARTICLES}</mediawiki>"),
    "enwiki-latest-pages-articles-multistream.xml.bz2": text(f"<mediawiki>{ARTICLES}</mediawiki>"),
    "reviews.csv": text("title,body\n" + "".join(f"{line[:6]},{line}\n" for line in sentences())),
    "reden.csv": text("text\n" + "".join(f"der {line} und die\n" for line in sentences())),
    **dict.fromkeys(["haberler.txt", "1990.txt"], text("\n".join(sentences()))),
    "speeches.csv": text(
        "text,party,date\n"
        + "".join(f"{line},{'ab'[k % 2]},{1990 + k % 30}-03-04\n" for k, line in enumerate(sentences()))
    ),
    "new.jsonl": text("".join(json.dumps({"text": "0 1 w0 w1"}) + "\n" for _ in range(ROWS))),
    "today/": folder_of_texts,
    "seeds.txt": text("w1 w2\nw3\n"),
    "ap.dat": text("2 0:1 1:2\n1 1:3\n"),
    "vocab.txt": text("one\ntwo\n"),
    "corpus.h5": corpus(1100),
    "wiki.h5": corpus(10100),
    **dict.fromkeys(["train.h5", "test.h5", "monday.h5", "tuesday.h5"], corpus(ROWS)),
    **dict.fromkeys(["covariances.npy", "descriptors.h5", "queries.h5"], array(covariances())),
    **dict.fromkeys(["labels.csv", "y.npy"], array(LABELS)),
    **dict.fromkeys(["means.npy", "channels.csv", "g0.npy", "g1.npy"], array(noise(ROWS, 3))),
    **dict.fromkeys(["images.npy", "shop.npy", "examples.npy", "a0.npy", "a1.npy"], array(noise(ROWS, 30))),
    **dict.fromkeys(["all.npy", "x.npy", "new.npy", "webcam.npy"], array(noise(ROWS, 30) ** 2)),
    **dict.fromkeys(["tsne.npy", "pca.npy"], array(noise(ROWS, 2))),
    "proportions.h5": array(np.random.default_rng(0).dirichlet([1, 1, 1], ROWS)),
    "waiting-times.csv": array(noise(ROWS)),
    "states.csv": array(noise(3, 4)),
    "outlines.npy": array(noise(ROWS, 8, 2)),
    **dict.fromkeys(["table.csv", "new.csv", "t.csv", "wine.csv", "more-wine.csv"], MEASURES),
    "walks.csv": table("trial,gait,x,y,z", lambda k, x, y, z: f"{k // 6},{k // 6 % 2},{x},{y},{z}"),
    **dict.fromkeys(["photos/", "train/", "test/"], photos),
    **{f"{part}-images-idx3-ubyte.gz": idx(50 * len(part) * noise(ROWS, 4, 4)) for part in ("train", "t10k")},
    **{f"{part}-labels-idx1-ubyte.gz": idx(LABELS) for part in ("train", "t10k")},
    "./model": simulator,
    "net.h5": made_by("net pretrain", "examples.npy", hidden=4, steps=1),
    "state.h5": made_by("nes minimize", run="echo {x0}", dim=1, steps=1),
}
# Where a page means something else by a name.
OWN_INPUTS = {
    "distributions.md": {"train.h5": labelled_corpus, "test.h5": labelled_corpus},
    "corpora.md": {
        "model.h5": lambda path: infogeo.run("lda train", "train.h5", output=path, topics=2, sweeps=1)
    },
}


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(commands_of(page))],
    ids=lambda page: page.name,
)
def test_the_commands_run(page):
    programs = Path(infogeo.__file__).parent / "bin"
    variables = os.environ | {"PATH": f"{programs}:{os.environ['PATH']}", "HOME": str(Path.cwd())}
    inputs = INPUTS | OWN_INPUTS.get(page.name, {})
    for line in (line for block in commands_of(page) for line in block):
        line = line.split("  #")[0]
        outputs = re.findall(r"(?:-o|split .* --test) (\S+)", line)
        for name in line.replace("'", "").replace(":", " ").split():
            if name in inputs and name not in outputs and not Path(name).exists():
                inputs[name](Path(name))
        line = re.sub(LAUNCHER, f"{TOP}/jobs/mpirun-here.sh -n 2 ", line)
        if " bench " in line:  # no time is judged here
            line += " --rounds 1 --steps 1 --batch 64 --tolerance 1"
        if "-o " in line:  # some lines are alternatives
            line = line.replace(" -o ", " --overwrite -o ")
        done = subprocess.run(
            ["bash", "-ec", line], env=variables, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, f"{line}\n{done.stderr}"
