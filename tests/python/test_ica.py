import infogeo
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.decomposition import FastICA


def mixture(seed, samples=5000):
    """Sources with heavy and with light tails."""
    rng = np.random.default_rng(seed)
    time = np.arange(samples)
    sources = np.column_stack(
        [*rng.laplace(size=(2, samples)), rng.uniform(-1, 1, samples), np.sin(time / 7), time % 50 < 25]
    )
    mixing = rng.normal(size=(5, 5))
    return sources @ mixing.T + 3, mixing * sources.std(axis=0)


def amari_error(product):
    """0 for a scaled permutation."""
    p = np.abs(product)
    return sum((p.sum(axis) / p.max(axis) - 1).sum() for axis in (0, 1)) / (2 * len(p) * (len(p) - 1))


def test_it_separates_as_well_as_fastica():
    errors = []
    for seed in range(8):
        signals, mixing = mixture(seed)
        models = infogeo.ICA(random_state=seed), FastICA(random_state=seed, tol=1e-8, max_iter=1000)
        errors.append([amari_error(model.fit(signals).components_ @ mixing) for model in models])
    ours, theirs = np.transpose(errors)
    assert ours.max() < 0.02
    assert ours.mean() < 1.1 * theirs.mean()


def test_sources_have_unit_variance_and_mix_back():
    signals, _ = mixture(0)
    model = infogeo.ICA().fit(signals)
    sources = model.transform(signals)
    assert model.report_["stop_reason"] == "converged"
    assert_allclose(sources, (signals - model.mean_) @ model.components_.T, atol=1e-12)
    assert_allclose(sources.std(axis=0), 1)
    assert_allclose(model.inverse_transform(sources), signals, atol=1e-9)


def test_units_and_offsets_do_not_matter():
    signals, mixing = mixture(1)
    units = np.logspace(-8, 8, 5)
    assert amari_error(infogeo.ICA().fit((signals + 1e6) * units).components_ * units @ mixing) < 0.02


def test_dependent_channels_give_fewer_sources():
    signals, mixing = mixture(2)
    spread = np.random.default_rng(0).normal(size=(7, 5))
    with pytest.warns(infogeo.InfogeoWarning, match="only 5 directions"):
        model = infogeo.ICA().fit(signals @ spread.T)
    assert amari_error(model.components_ @ spread @ mixing) < 0.02
    with pytest.raises(infogeo.InputError, match="too few"):
        infogeo.ICA(6).fit(signals @ spread.T)


def test_a_resumed_run_and_python_have_the_bits_of_the_whole(program):
    signals, _ = mixture(3)
    np.save("x.npy", signals)
    assert program("ica train x.npy -o parts.h5 --iterations 2")["stop_reason"] == "iterations"
    program("ica train x.npy -o parts.h5 --iterations 500 --resume")
    assert_array_equal(infogeo.ICA.load("parts.h5").components_, infogeo.ICA().fit(signals).components_)
    with pytest.raises(infogeo.InputError, match="other signals"):
        infogeo.ICA().fit(signals[::-1], output="parts.h5", resume=True)


def test_a_tables_channels_are_found_by_name(program):
    table = pd.DataFrame(mixture(4, 500)[0], columns=list("abcde"))
    table.to_csv("x.csv", index=False)
    table.iloc[:, ::-1].to_csv("turned.csv", index=False)
    program("ica train x.csv -o ica.h5")
    for name in ("x", "turned"):
        program(f"ica separate ica.h5 {name}.csv -o {name}.npy")
    assert_array_equal(np.load("turned.npy"), np.load("x.npy"))


@pytest.mark.parametrize(
    ("signals", "cause"),
    [
        ([[1, 2], [np.nan, 1], [0, 3]], "nan in channel 0"),
        ([[1, 2]] * 3, "no channel"),
        ([[1, 2, 3]] * 2, "more samples"),
    ],
)
def test_bad_signals_are_refused(signals, cause):
    np.save("x.npy", signals)
    with pytest.raises(infogeo.InputError, match=cause):
        infogeo.ICA().fit("x.npy")


def test_sources_mix_back_by_name_and_channels_are_not_taken_for_them():
    signals = pd.DataFrame(mixture(0)[0], columns=list("abcde"))
    infogeo.run("ica train", signals, output="ica.h5")
    infogeo.run("ica separate", "ica.h5", signals, output="sources.csv")
    pd.read_csv("sources.csv").iloc[:, ::-1].to_csv("turned.csv", index=False)
    back = infogeo.run("ica separate", "ica.h5", "turned.csv", inverse=True, output=infogeo.IN_MEMORY)
    assert_allclose(back["result"], signals, atol=1e-9)
    with pytest.raises(infogeo.InputError, match="takes sources"):
        infogeo.run("ica separate", "ica.h5", signals, inverse=True, output="back.csv")


def test_channels_of_one_name_go_by_position():
    pd.DataFrame(mixture(0)[0], columns=["eeg"] * 5).to_csv("eeg.csv", index=False)
    assert_allclose(infogeo.ICA().fit("eeg.csv").transform("eeg.csv").std(axis=0), 1)


def test_ranks_share_a_separation_and_open_no_device(succeed):
    x = np.random.default_rng(0).laplace(size=(150_000, 3)) @ np.triu(
        np.ones((3, 3))
    )  # two rounds of batches
    np.save("x.npy", x)
    model = infogeo.ICA().fit(x[:2000])
    model.save("ica.h5")
    infogeo.run("ica separate", "ica.h5", "x.npy", output="one.npy")
    assert np.allclose(np.load("one.npy"), (x - model.mean_) @ model.components_.T)
    code = 'infogeo.run("ica separate", "ica.h5", "x.npy", output="two.npy", quiet=False)'
    assert "using" not in succeed(code, ranks=2)
    assert np.array_equal(np.load("two.npy"), np.load("one.npy"))
