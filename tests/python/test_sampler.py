"""The collapsed sampler, the choice between it and SVI, and what both find."""

import pickle
from pathlib import Path

import infogeo
import numpy as np
import pytest
from infogeo import HDP, LDA, InputError, read, run
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_matrix


def planted(topics, documents, terms=600, length=60, alpha=0.08, eta=0.03):
    rng = np.random.default_rng(topics)
    truth = rng.dirichlet([eta] * terms, topics)
    return csr_matrix(rng.multinomial(length, rng.dirichlet([alpha] * topics, documents) @ truth)), truth


def cosines(a, b):
    return (a / np.linalg.norm(a, axis=1, keepdims=True)) @ (b / np.linalg.norm(b, axis=1, keepdims=True)).T


def found(truth, model):
    return (cosines(truth, model.components_).max(axis=1) > 0.9).sum()


def assert_same_model(first, second):
    a, b = read(first).arrays, read(second).arrays
    assert a.keys() == b.keys()
    for name in a:
        assert_array_equal(a[name], b[name], name)


@pytest.mark.parametrize("flags", [{"sweeps": 120}, {"method": "svi"}])
def test_planted_topics_are_all_found(flags):
    counts, truth = planted(30, 5000)
    assert found(truth, LDA(30, **flags).fit(counts)) == 30


def test_the_planted_priors_are_learned():
    model = LDA(12).fit(planted(12, 2000)[0])
    assert_allclose(model.alpha_, 0.08, rtol=0.2)
    model.save("m.h5")
    assert_allclose(read("m.h5")["eta"].mean(), 0.03, rtol=0.5)


def test_given_priors_stay(counts):
    model = LDA(6, alpha=0.3, eta=0.2, sweeps=60).fit(counts)
    assert_array_equal(model.alpha_, 0.3)
    assert_allclose(model.components_.sum(axis=0), 6 * 0.2 + np.ravel(counts.sum(axis=0)), rtol=1e-4)


@pytest.mark.parametrize(("topics", "cap"), [(5, 300), (45, 100), (45, 300)])
def test_an_hdp_finds_the_number_of_topics(topics, cap):
    counts, truth = planted(topics, 60 * topics + 500)
    model = HDP(cap, sweeps=200).fit(counts)
    assert found(truth, model) == topics
    assert topics <= model.in_use_.sum() == model.report_["topics_in_use"] <= 1.1 * topics + 1
    assert_allclose(model.components_.sum() - cap * model.components_[-1].sum(), counts.sum(), rtol=0.1)
    assert not model.transform(counts[:9])[:, ~model.in_use_].any()


@pytest.mark.parametrize(
    ("flags", "method"),
    [
        ({}, "gibbs"),
        ({"sweeps": 3, "learn_alpha": True, "full_batch": False}, "gibbs"),
        ({"method": "gibbs", "steps": 3}, "gibbs"),
        ({"steps": 3}, "svi"),
        ({"kappa": 0.9}, "svi"),
        ({"resident": "no"}, "svi"),
        ({"eta": 1e-7}, "svi"),
    ],
)
def test_the_flags_choose_the_method(counts, flags, method):
    assert run("lda train", "corpus.h5", output="m.h5", topics=3, **flags)["method"] == method
    assert read("m.h5")["method"] == method


def test_what_the_sampler_cannot_take_goes_to_svi_or_is_refused(counts):
    assert LDA(2).fit(counts * 0.3).report_["method"] == "svi"
    assert LDA(2).fit(counts * 1000).report_["method"] == "svi"
    assert LDA(2).fit(np.r_[[[2**24, 9]], np.ones((40, 2), int)]).report_["method"] == "svi"
    for model, data, cause in [
        (LDA(2, method="gibbs"), counts * 0.3, "not whole"),
        (LDA(2, sweeps=3, epochs=2), counts, "is for SVI"),
        (LDA(2, sweeps=3, method="svi"), counts, "is for the sampler"),
        (LDA(2, sweeps=3, eta=1e-7), counts, "at least 0.0001"),
        (LDA(2), counts * 0, "is empty"),
    ]:
        with pytest.raises(InputError, match=cause):
            model.fit(data)


@pytest.mark.parametrize(("command", "stops"), [("lda train", (5, 53, 70)), ("hdp train", (21, 143, 150))])
def test_ranks_threads_and_stops_change_no_bit(counts, succeed, command, stops):
    run("corpus split", "corpus.h5", output="train.h5", test="held.h5", test_documents=99)
    job = {"topics": 40, "validation": "held.h5", "sweeps": 200}
    run(command, "train.h5", output="whole.h5", steps=stops[2], threads=1, **job)
    run(command, "train.h5", output="parts.h5", steps=stops[0], threads=2, **job)
    succeed(f"infogeo.run('{command}', 'train.h5', output='parts.h5', steps={stops[1]}, resume=True)", 3)
    assert run(command, "train.h5", output="parts.h5", steps=stops[2], resume=True)["steps"] == stops[2]
    assert_same_model("whole.h5", "parts.h5")
    with pytest.raises(InputError, match="method was gibbs"):
        run(command, "train.h5", output="parts.h5", method="svi", resume=True)
    with pytest.raises(InputError, match="other content"):
        run(command, "held.h5", output="parts.h5", resume=True, allow_seen=True)


def test_more_sweeps_go_on_as_a_longer_run_would(counts):
    longer = LDA(6, sweeps=40).fit(counts)
    LDA(6, sweeps=15).fit(counts, output="m.h5")
    assert_array_equal(
        LDA(6, sweeps=40).fit(counts, output="m.h5", resume=True).components_, longer.components_
    )


def themes(count, documents, length):
    """Each row has ten words of its own theme, and the themes take turns."""
    words = np.random.default_rng(0).multinomial(length, [0.1] * 10, documents)
    return (np.eye(count)[np.arange(documents) % count, :, None] * words[:, None]).reshape(documents, -1)


def test_an_hdp_keeps_themes_that_take_turns():
    assert HDP().fit(themes(9, 450, 30)).in_use_.sum() == 9


@pytest.mark.parametrize("flags", [{"sweeps": 40}, {"validate_every": 1, "patience": 2}])
def test_a_short_run_ends_with_fitted_priors(flags):
    job = {"validation": themes(4, 40, 31)} if "patience" in flags else {}
    assert LDA(4, **flags).fit(themes(4, 400, 30), **job).alpha_.max() < 0.1


@pytest.mark.parametrize("weights", [themes(4, 400, 30) / 30.5, themes(4, 400, 2)])
def test_light_documents_keep_svis_fixed_priors(weights):
    assert_array_equal(LDA(4, method="svi").fit(weights).alpha_, 0.25)


def test_a_sampled_start_is_the_same_on_any_ranks(counts, succeed):
    job = "output={!r}, topics=6, start='sampled', steps=5"
    for ranks in (1, 2):
        succeed(f"infogeo.run('lda train', 'corpus.h5', {job.format(f'{ranks}.h5')})", ranks)
    assert_same_model("1.h5", "2.h5")


def test_patience_and_the_time_limit_stop_the_sampler(counts):
    model = LDA(6, sweeps=10**6, patience=3).fit(counts[:1000], validation=counts[1000:])
    assert model.report_["stop_reason"] == "patience"
    assert_allclose(
        model.report_["validation"][-1]["heldout_log_likelihood"], model.score(counts[1000:]), rtol=1e-6
    )
    with pytest.warns(infogeo.InfogeoWarning, match="time-limit"):
        LDA(6, sweeps=10**9).fit(counts, time_limit="2s", output="m.h5")
    assert Path("m.h5").exists()


@pytest.mark.parametrize("flags", [{}, {"epochs": 9}, {"online": True}])
def test_a_sampled_model_goes_on_with_new_documents(flags):
    counts, _ = planted(8, 3000)
    first = LDA(8).fit(counts[:1000], output="1.h5")
    run("lda train", counts[1000:], output="2.h5", topics=8, **{"from": "1.h5"}, **flags)
    second = LDA.load("2.h5")
    assert np.diag(cosines(first.components_, second.components_)).min() > 0.97
    assert_allclose(second.components_.sum(), counts.sum(), rtol=0.02)


@pytest.mark.parametrize("kind", [LDA, HDP])
def test_a_sampled_estimator_is_saved_and_streams_on(counts, kind):
    model = kind(6, sweeps=150).fit(counts[:600])
    model.save("m.h5")
    for copy in (kind.load("m.h5"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(copy.transform(counts[:9]), model.transform(counts[:9]))
        assert copy.partial_fit(counts[600:1000]).score(counts[1000:]) > model.score(counts[1000:]) - 0.03


def test_inference_is_collapsed_unless_the_mean_field_is_asked_for(counts):
    model = LDA(6, sweeps=60).fit(counts)
    beta = (model.components_ / model.components_.sum(axis=1, keepdims=True)).T
    for row, theta in zip(counts[:5], model.transform(counts[:5]), strict=True):
        gamma, shares = model.alpha_.copy(), np.zeros((row.nnz, 6))
        for i in np.tile(np.arange(row.nnz), 10):
            share = (gamma - shares[i]) * beta[row.indices[i]]
            gamma += row.data[i] * (share / share.sum() - shares[i])
            shares[i] = share / share.sum()
        assert_allclose(theta, gamma / gamma.sum(), atol=1e-5)
    mean_field = model.transform(counts, inference="mean-field")
    assert abs(mean_field - model.transform(counts)).max() > 0.001
    asked = run("topics infer", model, counts, output=infogeo.IN_MEMORY, doc_iterations=1000)
    assert_array_equal(asked["result"], mean_field)
