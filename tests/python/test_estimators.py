import pickle
from pathlib import Path

import h5py
import infogeo
import numpy as np
import pandas as pd
import pytest
from infogeo._commands import settings_of
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.mixture import BayesianGaussianMixture
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

TOPIC_MODELS = [(infogeo.LDA, "lda"), (infogeo.HDP, "hdp")]


@pytest.mark.filterwarnings("ignore::infogeo.InfogeoWarning")
@parametrize_with_checks(
    [
        infogeo.LDA(3, epochs=3),
        infogeo.HDP(8, epochs=3),
        infogeo.GaussianMixture(1, epochs=3),
        infogeo.ICA(),
        infogeo.ContractiveEncoder(4, epochs=5),
        infogeo.Network(8, epochs=20),
        infogeo.Network(8, epochs=20, likelihood="gaussian"),
    ]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "kind", [infogeo.LDA, infogeo.HDP, infogeo.GaussianMixture, infogeo.Network, infogeo.ContractiveEncoder]
)
def test_every_flag_of_a_model_is_a_parameter_with_its_help(kind):
    of_jobs = {
        "output",
        "overwrite",
        "resume",
        "steps",
        "time_limit",
        "checkpoint_every",
        "checkpoint_steps",
        "quiet",
    }
    of_data = {"corpus", "array", "columns", "images", "labels", "test_images", "test_labels", "batch_axis"}
    of_data |= {"allow_seen", "encoding", "header", "no_header", "separator", "skip_lines", "id_column"}
    of_data |= {"decimal", "groups"}
    of_fit = {
        "from",
        "online",
        "total_documents",
        "validation",
        "features",
        "tangents",
        "start_from",
        "without",
    }
    assert settings_of(kind._command).keys() - kind._names().keys() <= of_jobs | of_data | of_fit
    assert settings_of(kind._command)["batch"].help in kind.__doc__


@pytest.mark.parametrize(("kind", "command"), TOPIC_MODELS)
def test_topic_models_have_the_bits_of_the_command_line_and_move_both_ways(kind, command, counts, program):
    program(f"{command} train corpus.h5 -o theirs.h5 --topics 12 --epochs 2 --seed 3")
    program("topics infer theirs.h5 corpus.h5 -o theta.npy")
    score = program("topics eval theirs.h5 corpus.h5 --allow-seen")["heldout_log_likelihood"]
    words = infogeo.load_corpus("corpus.h5")[1]

    ours = kind(12, epochs=2, random_state=3).fit(counts, vocabulary=words)
    ours.save("ours.h5")
    with h5py.File("theirs.h5") as file:
        assert_array_equal(ours.components_, file["lambda"])
    assert program("topics eval ours.h5 corpus.h5 --allow-seen")["heldout_log_likelihood"] == score
    program(f"{command} train corpus.h5 -o ours.h5 --topics 12 --epochs 3 --seed 3 --resume")

    loaded = kind.load("theirs.h5")
    assert (loaded.n_components, loaded.random_state) == (12, 3)
    for model in (ours, loaded, pickle.loads(pickle.dumps(ours))):
        assert_array_equal(model.transform(counts), np.load("theta.npy"))
        assert model.score(counts) == score
    assert ours.top_words(3) == loaded.top_words(3)


def test_counts_may_come_in_any_form(counts):
    def topics(X):
        return infogeo.LDA(4, epochs=1).fit(X).components_

    entries = counts.tocoo()
    doubled = type(counts)(
        (
            np.repeat(counts.data, 2) * np.tile([1, 0], counts.nnz),
            np.repeat(counts.indices, 2),
            2 * counts.indptr,
        ),
        counts.shape,
    )
    forms = [
        entries,
        counts.tocsc(),
        counts.astype(np.float32),
        counts.toarray().astype(np.uint16),
        doubled,
        "corpus.h5",
        Path("corpus.h5"),
    ]
    for form in forms:
        assert_array_equal(topics(form), topics(counts))
    assert doubled.nnz == 2 * counts.nnz, "the caller's matrix is left as it was"


def test_what_is_no_count_is_named(counts):
    with pytest.raises(infogeo.InputError, match=r"X\[1, 0\] is 4294967297"):
        infogeo.LDA(2).fit([[1, 2], [2**32 + 1, 0]])
    with pytest.raises(ValueError, match="n_components must be a whole number from 1 to 65536, not '0'"):
        infogeo.LDA(0).fit(counts)
    with pytest.raises(infogeo.InputError, match="150 terms, but its vocabulary has 2 words"):
        infogeo.LDA(2).fit(counts, vocabulary=["a", "b"])
    with pytest.raises(TypeError, match="did you mean 'time_limit'"):
        infogeo.LDA(2).fit(counts, timelimit=3)


@pytest.mark.parametrize(("kind", "command"), TOPIC_MODELS)
def test_a_stream_of_parts_learns_as_one_pass_over_all_does(kind, command, program):
    infogeo.run("corpus generate", output="corpus.h5", documents=20500, terms=300, length=50, topics=8)
    counts, _ = infogeo.load_corpus("corpus.h5")
    train, test = counts[:20000], counts[20000:]
    streamed = kind(16)
    for first in range(0, 20000, 400):
        streamed.partial_fit(train[first : first + 400])
    assert streamed.score(test) > kind(16, epochs=1).fit(train).score(test) - 0.03
    assert_allclose(streamed.components_.sum(), train.sum(), rtol=0.15)

    streamed.save("before.h5")
    infogeo.save_corpus("part.h5", test)
    program(f"{command} train part.h5 --online --from before.h5 --topics 16 -o after.h5")
    assert_array_equal(streamed.partial_fit(test).components_, kind.load("after.h5").components_)


def test_a_pipeline_goes_from_text_to_topics_and_a_search_finds_their_number():
    rng = np.random.default_rng(0)
    themes = [[f"{stem}{letter}" for letter in "abcdefgh"] for stem in ("cat", "dog", "owl")]
    texts = [" ".join(rng.choice(themes[number % 3], 30)) for number in range(300)]
    search = GridSearchCV(
        make_pipeline(CountVectorizer(), infogeo.LDA()), {"lda__n_components": [1, 6]}, cv=2
    ).fit(texts)
    assert search.best_params_ == {"lda__n_components": 6}
    largest = search.transform(texts).argmax(axis=1)
    assert not set(largest[0::3]) & set(largest[1::3])


def test_a_checkpoint_resumes_and_validation_takes_a_matrix(counts):
    whole = infogeo.LDA(4, epochs=2).fit(counts)
    infogeo.LDA(4, epochs=2).fit(counts, output="model.h5", steps=7)
    with pytest.raises(infogeo.InputError, match="already exists\nAdd resume"):
        infogeo.LDA(4, epochs=2).fit(counts, output="model.h5")
    resumed = infogeo.LDA(4, epochs=2).fit(counts, output="model.h5", resume=True)
    assert_array_equal(resumed.components_, whole.components_)
    stopped = infogeo.LDA(4, epochs=500, patience=2).fit(counts[100:], validation=counts[:100])
    assert stopped.report_["stop_reason"] == "patience"
    with pytest.raises(infogeo.InputError, match="is no HDP"):
        infogeo.HDP.load("model.h5")
    with pytest.raises(infogeo.InputError, match="already exists"):
        whole.save("model.h5")


def test_a_part_that_was_stopped_resumes(counts):
    stopped, whole = infogeo.LDA(4, batch=50), infogeo.LDA(4, batch=50)
    for number, part in enumerate((counts[:600], counts[600:])):
        with pytest.warns(infogeo.InfogeoWarning, match="stopped early"):
            stopped.partial_fit(part, output=f"{number}.h5", time_limit=0)
        stopped.partial_fit(part, output=f"{number}.h5", resume=True)
        assert_array_equal(stopped.components_, whole.partial_fit(part).components_)


def test_a_checkpoint_without_the_counts_of_a_stream_resumes(counts):
    infogeo.LDA(4, epochs=2).fit(counts, output="model.h5", steps=7)
    with h5py.File("model.h5", "r+") as file:
        file["state"].attrs.clear()
    resumed = infogeo.LDA(4, epochs=2).fit(counts, output="model.h5", resume=True)
    assert_array_equal(resumed.components_, infogeo.LDA(4, epochs=2).fit(counts).components_)


def test_a_network_has_the_bits_of_the_command_line(examples, program):
    x, y = examples
    program("net train --features x.npy --labels y.npy --hidden 16,8 -o theirs.h5")
    program("net predict theirs.h5 x.npy -o predicted.npy")
    program("net fisher theirs.h5 x.npy --damping 0.1 -o fisher.h5")
    for network in (infogeo.Network((16, 8)).fit(np.asfortranarray(x), y), infogeo.Network.load("theirs.h5")):
        assert_array_equal(network.predict(x), np.load("predicted.npy"))
        assert_array_equal(network.predict_proba(x), np.load("predicted.probabilities.npy"))
        with h5py.File("fisher.h5") as file:
            assert_array_equal(
                network.fisher(x, damping=0.1)[2]["output_factor_inverse"],
                file["layers/2/output_factor_inverse"],
            )
        assert network.score(x, y) > 0.9


def test_a_tables_names_and_classes_reach_the_command_line(examples, program):
    table = pd.DataFrame(examples[0], columns=list("abcde"))
    names = pd.Series(np.where(examples[1] > 1, "größer", "klein"))
    network = infogeo.Network(8).fit(table, names)
    network.save("net.h5")
    table[list("edcba")].to_csv("reversed.csv", index=False)
    predicted = infogeo.run("net predict", "net.h5", "reversed.csv", output=infogeo.IN_MEMORY)["result"]
    assert_array_equal(predicted, network.predict(table))
    assert_array_equal(predicted, infogeo.Network.load("net.h5").predict(table))


def test_fisher_factors_are_the_means_of_outer_products(examples):
    a, g = examples[0], examples[0][:, ::2] ** 2
    first, second = infogeo.fisher([a, g], [g, a], no_bias=True)
    assert_allclose(first["input_factor"], a.T @ a / 600, atol=1e-13)
    assert_allclose(second["input_factor"], g.T @ g / 600, atol=1e-13)
    rows = np.einsum("ni,nj->nij", g, np.c_[a, np.ones(600)]).reshape(600, -1)
    assert_allclose(infogeo.fisher(a, g, form="exact")[0]["fisher"], rows.T @ rows / 600, atol=1e-12)
    with pytest.raises(infogeo.InputError, match=r"gradients\[0\]"):
        infogeo.fisher(a, g[1:])


def test_a_mixture_comes_to_scikit_learns_posterior(program):
    rng = np.random.default_rng(1)
    x = np.r_[rng.normal(size=(900, 2)), rng.normal(size=(600, 2)) @ [[1, 0.5], [0, 0.5]] + 3]
    ours = infogeo.GaussianMixture(2, kappa=0, ridge=0, covariance_prior=1).fit(x)
    theirs = BayesianGaussianMixture(
        n_components=2,
        weight_concentration_prior_type="dirichlet_distribution",
        reg_covar=0,
        tol=1e-12,
        max_iter=2000,
        random_state=0,
    ).fit(x)
    for name in ("weights_", "means_", "covariances_"):
        assert_allclose(
            getattr(ours, name)[np.argsort(ours.weights_)],
            getattr(theirs, name)[np.argsort(theirs.weights_)],
            atol=1e-6,
        )
    np.save("x.npy", x)
    program("mixture train x.npy --components 2 --kappa 0 --ridge 0 --covariance-prior 1 -o mixture.h5")
    assert_array_equal(infogeo.GaussianMixture.load("mixture.h5").score_samples(x), ours.score_samples(x))


def test_words_stay_with_their_columns(counts):
    words = [f"w{column}" for column in range(150)]
    table = pd.DataFrame(counts.toarray(), columns=words)
    backwards = table[words[::-1]]
    model = infogeo.LDA(3, epochs=1).fit(table)
    by_word = {word: column for column, word in reversed(list(enumerate(words)))}
    for vocabulary in (by_word, {column: word for word, column in by_word.items()}):
        assert infogeo.LDA(3, epochs=1).fit(counts, vocabulary=vocabulary).top_words() == model.top_words()
    assert infogeo.LDA(3, epochs=1).fit(counts).top_words(10, by_word) == model.top_words()
    with pytest.raises(infogeo.InputError, match="not a set"):
        infogeo.LDA(3).fit(counts, vocabulary=set(words))
    with pytest.raises(infogeo.InputError, match="vocabulary"):
        infogeo.LDA(3).fit(table, validation=backwards)

    model.save("model.h5")
    infogeo.save_corpus("table.h5", table)
    loaded = infogeo.LDA.load("model.h5")
    assert (
        loaded.score(table)
        == loaded.score("table.h5")
        == infogeo.run("topics eval", model, table, allow_seen=True)["heldout_log_likelihood"]
    )
    with pytest.raises(infogeo.InputError, match="column 0 of X is 'w149', but the model has 'w0'"):
        loaded.score(backwards)
    with pytest.raises(infogeo.InputError, match="alpha must be .*, not an array"):
        model.set_params(alpha=[1, 2, 3]).fit(backwards)
    assert model.score(table) == loaded.score(table), "a failed fit changes nothing"
    with pytest.raises(TypeError, match="n_components is a parameter of LDA"):
        loaded.fit(table, topics=5)


def test_a_tables_columns_are_never_mixed_up(examples):
    table = pd.DataFrame(examples[0] * [1, 2, 3, 4, 5], columns=list("abcde"))
    backwards = table[list("edcba")]
    table.to_csv("table.csv", index=False)
    mixture = infogeo.GaussianMixture(2, epochs=2).fit(backwards).fit("table.csv")
    assert_allclose(
        infogeo.run("mixture predict", mixture, backwards)["mean_log_density"], mixture.score(table)
    )
    with pytest.raises(infogeo.InputError, match="column 0 of X is 'e'"):
        mixture.score(backwards)
    with pytest.raises(infogeo.InputError, match="no column 'e'"):
        infogeo.run("mixture predict", mixture, table[list("abcd")])
    with pytest.raises(ValueError, match="NaN"):
        mixture.fit(np.ma.masked_greater(examples[0], 2))


def test_a_loaded_model_keeps_its_classes_and_can_be_fitted_again(counts, examples):
    infogeo.Network(4, epochs=1).fit(examples[0], np.where(examples[1] > 1, "10", "2")).save("net.h5")
    assert infogeo.Network.load("net.h5").classes_.tolist() == ["10", "2"]
    first = infogeo.LDA(3, full_batch=True, epochs=2).fit(counts)
    first.save("model.h5")
    assert_array_equal(infogeo.LDA.load("model.h5").fit(counts).components_, first.components_)
