"""What is saved knows what it was made from, and whatever uses it checks that."""

import shutil
from pathlib import Path

import h5py
import infogeo
import numpy as np
import pandas as pd
import pytest
from infogeo import InputError, run
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

FRAME = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3)) * [1, 5, 25], columns=["a", "b", "c"])
CLASSES = (FRAME["a"] > 0).to_numpy().astype(int)


def test_saved_points_know_their_columns(command):
    FRAME.to_csv("t.csv")
    FRAME[["c", "a", "b"]].to_csv("turned.csv")
    FRAME.rename(columns={"b": "other"}).to_csv("other.csv")
    run("manifold classify", "t.csv", CLASSES, on="euclidean", save_model="model.h5")
    assert_array_equal(
        *(command("manifold predict", "model.h5", name)["result"] for name in ("t.csv", "turned.csv"))
    )
    run("manifold mean", "t.csv", on="euclidean", output="mean.h5")
    run("manifold tangent", "t.csv", on="euclidean", output="tangent.h5")
    run("features project", "t.csv", CLASSES, dimension=1, output="projected.h5")
    for use in (
        lambda name: command("manifold distance", "mean.h5", name, on="euclidean"),
        lambda name: command("manifold tangent", name, on="euclidean", base="tangent.h5:/base"),
        lambda name: command("manifold classify", "t.csv", CLASSES, name, on="euclidean"),
        lambda name: command("features project", name, projection="projected.h5:/projection"),
    ):
        assert len(use("t.csv")["result"]) == 40
        for name in ("turned.csv", "other.csv"):
            with pytest.raises(InputError, match="has the column"):
                use(name)


def test_a_classifier_that_names_no_manifold_is_refused(command):
    run("manifold classify", FRAME, CLASSES, on="euclidean", save_model="model.h5")
    with h5py.File("model.h5", "r+") as file:
        del file.attrs["on"]
    with pytest.raises(InputError, match="names no manifold"):
        command("manifold predict", "model.h5", FRAME)


def test_training_documents_are_neither_held_out_nor_new(counts):
    words = infogeo.load_corpus("corpus.h5")[1]
    order = np.random.default_rng(0).permutation(1000)
    for name, rows in {"train": slice(1000), "part": order[:200], "held": slice(1000, None)}.items():
        infogeo.save_corpus(f"{name}.h5", counts[rows], words)
    run("lda train", "train.h5", output="m.h5", topics=3, epochs=1)
    for use in (
        lambda name, **more: run("topics eval", "m.h5", name, **more),
        lambda name, **more: run("topics compare", "m.h5", test=name, **more),
        lambda name, **more: run(
            "lda train", name, output=infogeo.IN_MEMORY, steps=1, **{"from": "m.h5"} | more
        ),
        lambda name, **more: run(
            "lda train", "train.h5", output=infogeo.IN_MEMORY, steps=1, validation=name, **more
        ),
    ):
        use("held.h5")
        use("part.h5", allow_seen=True)
        for name in ("train.h5", "part.h5"):
            with pytest.raises(InputError, match="all of the documents .* are training documents"):
                use(name)


def test_training_rows_are_no_test(command):
    FRAME.to_csv("t.csv")
    some = FRAME.to_numpy(np.float32)[::-3]
    with pytest.raises(InputError, match="holds training items"):
        command("manifold classify", "t.csv", CLASSES, some, test_labels=CLASSES[::-3], on="euclidean")
    bits = (FRAME > 0).to_numpy(float)
    assert (
        command(
            "manifold classify", bits[:32], CLASSES[:32], bits[32:], test_labels=CLASSES[32:], on="euclidean"
        )["accuracy"]
        == 1
    )
    with pytest.raises(InputError, match="holds training items"):
        command(
            "net train", images="t.csv", labels=CLASSES, test_images=FRAME.to_numpy(), test_labels=CLASSES
        )


def test_folds_keep_an_images_windows_together(command):
    images = np.random.default_rng(0).integers(256, size=(8, 20, 20))
    run("features regions", images, windows=5, labels=np.arange(8) % 2, output="r.h5")
    folds = command("manifold classify", "r.h5", "r.h5:/labels", on="spd", folds=4)["fold"].reshape(8, 5)
    assert (folds == folds[:, :1]).all()
    assert len(np.unique(folds)) == 4


@pytest.mark.parametrize("size", [2, 10])
def test_a_regression_leaves_out_rows_with_one_id_together(command, size):
    rng = np.random.default_rng(0)
    x, y, ids = rng.normal(size=(40, 3)), rng.normal(size=40), np.arange(40) % (40 // size)
    pd.DataFrame({"id": ids, "a": x[:, 0], "b": x[:, 1], "c": x[:, 2]}).to_csv("x.csv", index=False)
    expected = cross_val_predict(Ridge(2), x, y, groups=ids, cv=LeaveOneGroupOut())
    assert_allclose(command("manifold regress", "x.csv", y, on="euclidean", penalty=2)["result"], expected)


def test_validation_holds_out_rows_with_one_id_together():
    rng = np.random.default_rng(0)
    ids = np.arange(600) % 100
    table = pd.DataFrame(rng.normal(size=(100, 20))[ids]).add_prefix("x").assign(id=ids)
    table.to_csv("x.csv", index=False)
    job = {"images": "x.csv", "labels": rng.integers(2, size=100)[ids], "validation": 0.3, "overwrite": True}
    assert run("net train", output="n.h5", groups="none", **job)["validation_accuracy"] > 0.9
    assert run("net train", output="n.h5", **job)["validation_accuracy"] < 0.75


def test_an_output_replaces_no_input_and_leaves_no_stale_part(matrices, program):
    Path("texts").mkdir()
    for name, content in {"texts/a.txt": "cats", "job.toml": "topics = 2", "f.sh": "echo 1"}.items():
        Path(name).write_text(content)
    with pytest.raises(InputError, match="both an input and the output"):
        run("corpus import", "texts", output="texts/a.txt", overwrite=True)
    with pytest.raises(InputError, match="both an input and the output"):
        run("nes minimize", run="sh f.sh {x0}", dim=1, output="f.sh", overwrite=True)
    with pytest.raises(Exception, match="exit status 2"):
        program("corpus generate --config job.toml -o job.toml --overwrite")
    assert Path("job.toml").read_text() == "topics = 2"

    run("spd log", matrices, on_error="nan", output="out.npy")
    run("manifold tangent", matrices, on="spd", output="out.npy", overwrite=True)
    assert sorted(path.name for path in Path().glob("out.*")) == ["out.base.npy", "out.npy"]
    with pytest.raises(InputError, match=r"out\.base\.npy would seem part"):
        run("spd log", matrices, output="out.npy", overwrite=True)


def test_an_import_knows_an_edit_in_the_middle():
    line = "cats and dogs" + " " * 1000 + "\n"
    for word in ("mice", "rats"):
        Path("in.txt").write_text(line * 1500 + f"{word} " + line * 1500)
        run("corpus import", "in.txt", output="c.h5", resume=True, min_documents=1, overwrite=True)
        assert word in infogeo.load_corpus("c.h5")[1]


@pytest.mark.parametrize(
    ("inputs", "flags", "learnt"),
    [
        ("lda train corpus.h5", "--topics 4 --full-batch --learn-alpha --epochs 6 --seed 3", "lambda"),
        (
            "lda train corpus.h5",
            "--topics 4 --validation held.h5 --validate-every 2 --patience 9 --epochs 1",
            "validation",
        ),
        ("hdp train corpus.h5", "--topics 8 --online --kappa 0.6 --batch 200", "lambda"),
        ("mixture train x.npy", "--components 3 --covariance diagonal --no-merges", "means"),
        (
            "net train --features x.npy --labels y.npy",
            "--optimizer sgd --batch-norm --hidden 3 --epochs 1",
            "layers/0/weights",
        ),
        (
            "net train --features x.npy --labels y.npy",
            "--start-from encoder.h5 --epochs 1",
            "layers/0/weights",
        ),
        (
            "nes minimize",
            "--objective rosenbrock --dim 3 --method snes --lower -1 --upper 2 --max-evaluations 70",
            "mean",
        ),
        ("ica train t.csv", "--columns c,a", "unmixing"),
        ("mixture train t.csv", "--without b --components 2", "means"),
        ("net train --features t.csv", "--autoencoder --without b --hidden 1", "layers/0/weights"),
        ("policy train", "--env cartpole --method nac --max-environment-steps 3000", "parameters"),
    ],
)
def test_resuming_needs_no_flag_that_the_file_records(counts, examples, program, inputs, flags, learnt):
    run("corpus generate", output="held.h5", documents=30, terms=150, seed=1)
    FRAME.to_csv("t.csv")
    run("net pretrain", "x.npy", hidden=3, epochs=1, output="encoder.h5")
    program(f"{inputs} {flags} -o short.h5 --steps 2")
    shutil.copy("short.h5", "long.h5")
    program(f"{inputs} -o short.h5 --resume --steps 4")
    program(f"{inputs} {flags} -o long.h5 --resume --steps 4")
    assert infogeo.read("short.h5")["steps_done"] > 2
    assert_allclose(*(infogeo.read(name)[learnt] for name in ("short.h5", "long.h5")), rtol=0)
