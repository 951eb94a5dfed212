import numpy as np
import pytest
from infogeo import InputError, family, gaussian, run, simplex
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

SYSTEMS = ["source", "natural", "expectation"]
DRAWS = {
    "bernoulli": lambda rng: rng.uniform(0.2, 0.8),
    "categorical": lambda rng: rng.dirichlet([6] * 3),
    "poisson": lambda rng: rng.uniform(1, 5),
    "gamma": lambda rng: rng.uniform(1.5, 3, 2),
    "beta": lambda rng: rng.uniform(1.5, 4, 2),
    "dirichlet": lambda rng: rng.uniform(1.5, 4, 3),
    "normal": lambda rng: rng.uniform(0.8, 1.6, 2),
    "multivariate-normal": lambda rng: gaussian.pack(
        np.cov(rng.normal(size=(2, 12))), rng.normal(size=2) / 2
    ),
}
SCIPY = {
    "bernoulli": stats.bernoulli,
    "categorical": lambda p: stats.rv_discrete(values=(range(len(p)), p)),
    "poisson": stats.poisson,
    "gamma": lambda p: stats.gamma(p[0], scale=1 / p[1]),
    "beta": lambda p: stats.beta(*p),
    "dirichlet": stats.dirichlet,
    "normal": lambda p: stats.norm(*p),
    "multivariate-normal": lambda p: stats.multivariate_normal(p[:, -1], p[:, :-1]),
}
each_family = pytest.mark.parametrize("name", DRAWS)


def members(name, count=2):
    rng = np.random.default_rng(len(name))
    return [DRAWS[name](rng) for _ in range(count)]


def vector(name, member, system):
    """Its coordinates, with none to spare."""
    if system == "source" and name == "multivariate-normal":
        return np.r_[member[:, 2], member[:, :2][np.triu_indices(2)]]
    if system == "source" and name == "categorical":
        return member[:-1]
    return np.atleast_1d(family.convert(name, member, system))


def stored(name, x, system):
    if system == "source" and name == "multivariate-normal":
        return np.array([[x[2], x[3], x[0]], [x[3], x[4], x[1]]])
    if system == "source" and name == "categorical":
        return np.r_[x, 1 - x.sum()]
    return x[0] if name in ("bernoulli", "poisson") else x


def derivative(function, x, h=1e-5):
    return np.array([(function(x + h * e) - function(x - h * e)) / (2 * h) for e in np.eye(len(x))])


def integral(name, p, q, term):
    a, b = SCIPY[name](p), SCIPY[name](q)
    if hasattr(a, "pmf"):
        outcomes = np.arange(min(a.support()[1], 80) + 1)
        return term(a.pmf(outcomes), b.pmf(outcomes)).sum()
    edges = np.linspace(min(a.ppf(1e-16), b.ppf(1e-16)), max(a.isf(1e-16), b.isf(1e-16)), 12)
    return integrate.quad(
        lambda x: term(a.pdf(x), b.pdf(x)), edges[0], edges[-1], points=edges[1:-1], epsabs=1e-11, limit=300
    )[0]


@each_family
def test_the_parameters_are_legendre_duals(name):
    (member,) = members(name, 1)
    theta, eta = (vector(name, member, system) for system in SYSTEMS[1:])
    for system, x, dual, which in [("natural", theta, eta, 0), ("expectation", eta, theta, 1)]:
        assert_allclose(
            family.convert(name, stored(name, x, system), "source", coordinates=system), member, rtol=1e-11
        )

        def potential(y, system=system, which=which):
            return family.potentials(name, stored(name, y, system), coordinates=system)[which]

        assert_allclose(derivative(potential, x), dual, rtol=1e-6, atol=1e-8)
    psi, phi = family.potentials(name, member)
    assert_allclose(psi + phi, theta @ eta)
    if name != "poisson":
        assert_allclose(-phi, SCIPY[name](member).entropy())


@each_family
@pytest.mark.parametrize("system", SYSTEMS)
def test_the_fisher_matrix_and_the_duality_of_the_connections(name, system):
    x = vector(name, members(name)[0], system)

    def at(function, y, *arguments):
        return function(name, stored(name, y, system), *arguments, coordinates=system)

    theta, eta = (
        derivative(lambda y, to=to: np.atleast_1d(at(family.convert, y, to)), x) for to in SYSTEMS[1:]
    )
    fisher = at(family.fisher, x)
    assert_allclose(fisher, theta @ eta.T, rtol=1e-5, atol=1e-7)
    slopes = derivative(lambda y: at(family.fisher, y), x)
    for alpha in (0, 0.4, 1):
        dual = at(family.connection, x, -alpha).transpose(0, 2, 1)
        assert_allclose(
            at(family.connection, x, alpha) + dual, slopes, rtol=1e-5, atol=1e-6 * np.abs(slopes).max()
        )

    def natural_frame(y):
        return derivative(lambda z: np.atleast_1d(at(family.convert, z, "natural")), y, 1e-4)

    bend = derivative(natural_frame, x, 1e-4) @ eta.T
    assert_allclose(at(family.connection, x, 1), bend, atol=1e-4 * np.abs(slopes).max())
    assert_allclose(at(family.cramer_rao, x, 10) @ fisher, np.eye(len(x)) / 10, atol=1e-10)
    partials = fisher @ x
    found = at(family.natural_gradient, x, partials[0] if name in ("bernoulli", "poisson") else partials)
    assert_allclose(found, x)
    volume = {"bernoulli": np.pi, "categorical": 2 * np.pi}.get(name, 1)
    assert_allclose(at(family.log_jeffreys, x), np.log(np.linalg.det(fisher) ** 0.5 / volume), atol=1e-10)


def test_known_values():
    assert_allclose(family.fisher("normal", [3, 2]), np.diag([1, 2]) / 4)
    assert_allclose(family.convert("normal", [3, 2]), [0.75, -0.125])
    assert_allclose(
        family.divergence("bernoulli", 0.0, np.log(9), "bregman", coordinates="natural"), 0.368064207168
    )
    assert_allclose(family.divergence("bernoulli", 0.5, 0.9), 0.510825623766)
    assert_allclose(
        np.linalg.det(
            family.fisher(
                "categorical", family.convert("categorical", [0.2, 0.3, 0.5]), coordinates="natural"
            )
        ),
        0.03,
    )
    assert_allclose(family.log_jeffreys("bernoulli", 0.3), stats.beta(0.5, 0.5).logpdf(0.3))
    assert_allclose(family.divergence("normal", [0, 1], [1, 2], "fisher-rao"), 1.189380931406)
    # The natural gradient of KL(N(2, 1), q) follows the mixture geodesic, not Fisher and Rao's.
    assert_allclose(family.geodesic("normal", [0, 1], [2, 1], alpha=-1), [1, 2**0.5])
    assert_allclose(family.geodesic("normal", [0, 1], [2, 1]), [1, 1.5**0.5])


@pytest.mark.parametrize("name", ["bernoulli", "categorical", "poisson", "gamma", "beta", "normal"])
def test_divergences_are_their_integrals(name):
    p, q = members(name)
    terms = {
        "kl": special.rel_entr,
        "bregman": lambda a, b: special.rel_entr(b, a),
        "jensen-shannon": lambda a, b: (
            (special.rel_entr(a, (a + b) / 2) + special.rel_entr(b, (a + b) / 2)) / 2
        ),
        "total-variation": lambda a, b: np.abs(a - b) / 2,
        lambda z: (z - 1) ** 2 / (z + 1): lambda a, b: (a - b) ** 2 / (a + b),
    }
    for kind, term in terms.items():
        assert_allclose(family.divergence(name, p, q, kind), integral(name, p, q, term), rtol=1e-6)
    assert_allclose(
        family.divergence(name, p, q, "alpha", alpha=0.4),
        4 / 0.84 * (1 - integral(name, p, q, lambda a, b: a**0.3 * b**0.7)),
        rtol=1e-6,
    )
    assert_allclose(
        family.divergence(name, p, q, "hellinger") ** 2,
        1 - integral(name, p, q, lambda a, b: np.sqrt(a * b)),
        rtol=1e-6,
    )
    near = family.geodesic(name, p, q, 0.1, alpha=1)
    assert_allclose(
        family.divergence(name, p, near, "chi-squared"),
        family.divergence(name, p, near, lambda z: (1 - z) ** 2 / z),
        rtol=1e-7,
    )


@pytest.mark.parametrize(
    ("name", "p", "q"),
    [
        ("gamma", [0.01, 1], [0.02, 50]),
        ("beta", [0.05, 3000], [0.1, 900]),
        ("normal", [1e9, 1e-3], [1e9, 1]),
        ("poisson", 1e5, 1.01e5),
    ],
)
def test_integrals_hold_for_extreme_members(name, p, q):
    assert_allclose(
        family.divergence(name, p, q, lambda z: (1 - z**0.5) ** 2 / 2),
        family.divergence(name, p, q, "hellinger") ** 2,
        rtol=1e-6,
    )


@each_family
def test_the_pythagorean_theorem_and_the_limit_of_alpha(name):
    p, q = members(name)
    assert_allclose(
        family.divergence(name, p, q, "alpha", alpha=-1 + 1e-6), family.divergence(name, p, q), rtol=1e-4
    )
    way = vector(name, p, "expectation") - vector(name, q, "expectation")
    turn = np.random.default_rng(0).normal(size=len(way)) / 20
    turn -= way * (turn @ way) / (way @ way) * (len(way) > 1)
    r = family.convert(
        name, stored(name, vector(name, q, "natural") + turn, "natural"), "source", coordinates="natural"
    )
    kl = family.divergence(name, [p, q], [q, r], pairwise=True)
    assert_allclose(kl[0, 1], kl[0, 0] + kl[1, 1] - way @ turn)  # in one dimension there is no right angle


@each_family
def test_geodesics_have_constant_speed_and_flat_ones_are_straight(name):
    p, q = members(name)
    whole = family.divergence(name, p, q, "fisher-rao")
    between = family.geodesic(name, p, q, 0.3)
    assert_allclose(
        family.divergence(name, [p, between], [between, q], "fisher-rao"),
        [0.3 * whole, 0.7 * whole],
        rtol=1e-8,
    )
    for alpha, system in [(1, "natural"), (-1, "expectation")]:
        straight = family.geodesic(name, p, q, 0.3, alpha=alpha)
        assert_allclose(
            vector(name, straight, system), 0.7 * vector(name, p, system) + 0.3 * vector(name, q, system)
        )
        assert_allclose(family.geodesic(name, p, q, 0.3, alpha=alpha * (1 - 1e-9)), straight, rtol=1e-6)
    closed = {"categorical": simplex, "multivariate-normal": gaussian}
    if name in closed:
        assert_allclose(between, closed[name].geodesic(p, q, 0.3), rtol=1e-8)
        assert_allclose(whole, closed[name].distance(p, q))


@pytest.mark.parametrize(
    ("name", "p", "q"),
    [("gamma", [0.1, 5], [300, 0.2]), ("beta", [0.05, 40], [200, 0.5]), ("gamma", [2, 1], [2, 1 + 1e-9])],
)
def test_very_long_and_short_geodesics_are_found_from_both_ends(name, p, q):
    there, back = family.divergence(name, [p, q], [q, p], "fisher-rao")
    assert_allclose(there, back, rtol=1e-6)
    line = np.geomspace(p, q, 2001)
    steps = np.diff(line, axis=0)
    assert (
        0
        < there
        <= np.sqrt(
            np.einsum("ni,nij,nj->n", steps, family.fisher(name, (line[1:] + line[:-1]) / 2), steps)
        ).sum()
        * 1.001
    )


def test_a_change_of_the_samples_unit_changes_no_distance():
    p, q = np.array(members("gamma"))
    for kind in ("fisher-rao", "kl", "total-variation"):
        assert_allclose(
            family.divergence("gamma", p * [1, 1e6], q * [1, 1e6], kind),
            family.divergence("gamma", p, q, kind),
        )


@each_family
def test_a_fit_is_the_most_likely_member(name):
    (member,) = members(name, 1)
    samples = SCIPY[name](member).rvs(size=3000, random_state=0)
    found = family.fit(name, samples)

    def likelihood(x):
        law = SCIPY[name](stored(name, x, "source"))
        return np.mean(
            (law.logpmf if hasattr(law, "pmf") else law.logpdf)(samples.T if name == "dirichlet" else samples)
        )

    estimate = vector(name, found.parameters, "source")
    assert_allclose(found.log_likelihood, likelihood(estimate))
    assert_allclose(derivative(likelihood, estimate), 0, atol=1e-7)
    assert_allclose(found.covariance, family.cramer_rao(name, found.parameters, 3000))


def test_fits_and_conversions_hold_at_extremes():
    samples = 1e9 + np.random.default_rng(0).normal(size=500)
    assert_allclose(family.fit("normal", samples).parameters, [samples.mean(), samples.std()], rtol=1e-10)
    for name, size in [("gamma", 2), ("beta", 2), ("dirichlet", 6)]:
        parameters = 10 ** np.random.default_rng(1).uniform(-2.5, 4, (300, size))
        eta = family.convert(name, parameters, "expectation")
        assert_allclose(family.convert(name, eta, "source", coordinates="expectation"), parameters, rtol=1e-5)


def test_boundaries_give_limits():
    assert family.convert("bernoulli", [0, 1]).tolist() == [-np.inf, np.inf]
    assert family.convert("bernoulli", [-np.inf, np.inf], "source", coordinates="natural").tolist() == [0, 1]
    for precision in ("f64", "f32"):
        assert family.divergence("poisson", [0, 2, 0], [2, 0, 0], precision=precision).tolist() == [
            2,
            np.inf,
            0,
        ]
    assert family.divergence("bernoulli", [0.5, 0.5], [0, 0.5], lambda z: -np.log(z)).tolist() == [np.inf, 0]
    assert_allclose(family.divergence("bernoulli", 0, 1, "fisher-rao"), np.pi)
    assert_allclose(family.divergence("categorical", [1, 0, 0], [0, 1, 0], "hellinger"), 1)
    assert family.divergence("normal", [0, 2], [0, 1], "chi-squared") == np.inf
    assert family.nearest("poisson", [2.0], [9, 0, 2.5, 1], 2).indices.tolist() == [[2, 3]]


@pytest.mark.parametrize(
    ("name", "bad", "words"),
    [
        ("bernoulli", 1.5, "from 0 to 1"),
        ("poisson", -1, "not negative"),
        ("gamma", [1, 0], "must be positive"),
        ("normal", [0, -1], "standard deviation -1"),
        ("categorical", [1, 2, 3], "sums to 6"),
        ("dirichlet", [1, np.nan, 1], "not finite"),
        ("multivariate-normal", np.ones((2, 3)), "singular"),
    ],
)
def test_parameters_outside_the_domain_are_named(name, bad, words):
    good = members(name)[0]
    for call in (family.fisher, lambda name, rows: family.divergence(name, rows, good, "hellinger")):
        with pytest.raises(InputError, match=rf"\[1\] .*{words}"):
            call(name, [good, bad])
    for kind in ("kl", "fisher-rao"):
        with pytest.warns(match="1 of the 2"):
            assert_allclose(family.divergence(name, [good, bad], good, kind, on_error="nan"), [0, np.nan])


def test_disjoint_supports_and_unseen_categories_are_exact():
    rows = np.c_[np.random.default_rng(0).dirichlet(np.ones(7), 200), np.zeros((200, 7))]
    assert_allclose(family.divergence("categorical", rows, rows[::-1, ::-1], "hellinger"), 1)
    with pytest.warns(match="boundary"):
        assert family.fit("categorical", np.arange(10), categories=11).parameters[-1] == 0
    with pytest.warns(match="1 of the 4"):
        assert_allclose(family.fit("categorical", [0, 1, 7.5, 2], on_error="nan").parameters, [1 / 3] * 3)


@pytest.mark.parametrize(
    ("name", "p", "q"), [("poisson", 0.1, 3), ("normal", [0, 1], [0, 1.5]), ("gamma", [1, 3], [1, 1])]
)
def test_an_integral_beyond_both_distributions_is_refused(name, p, q):
    with pytest.raises(InputError, match="did not converge"):
        family.divergence(name, p, q, lambda z: (z - 1) * (z - 1))


def test_a_result_is_not_read_in_other_coordinates():
    run("family convert", [3.0, 2], family="normal", to="expectation", output="eta.h5")
    assert_allclose(family.convert("normal", "eta.h5", "source", coordinates="expectation"), [3, 2])
    for name, system in [("normal", "source"), ("gamma", "expectation")]:
        with pytest.raises(InputError, match="holds expectation parameters of the normal family"):
            family.fisher(name, "eta.h5", coordinates=system)


def test_other_mistakes_are_named():
    for call, words in [
        (lambda: family.fisher("bernoulli", [0.5, 0]), r"\[1\] lies on the family's boundary"),
        (lambda: family.fisher("gamma", [1, 1], coordinates="natural"), "outside the domain"),
        (lambda: family.fisher("beta", [0, 0], coordinates="expectation"), "outside the domain"),
        (lambda: family.fisher("gamma", [1, 2, 3]), r"have \(2\)"),
        (lambda: family.fit("gamma", [2.0, 2.0]), "too alike"),
        (lambda: family.fit("normal", [2.0]), "too few"),
        (lambda: family.fit("poisson", [1, 2.5]), r"samples\[1\] is 2.5"),
        (lambda: family.fit("gamma", np.ones((3, 2))), "several columns"),
        (lambda: family.divergence("dirichlet", [1, 2, 3], [2, 2, 2], "total-variation"), "one dimension"),
    ]:
        with pytest.raises(InputError, match=words):
            call()
