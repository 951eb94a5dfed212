"""Small plain arrays go straight to the typed calls, and must fare as they do in a command."""

import numpy as np
import pytest
from infogeo import InputError, _core, spd
from numpy.testing import assert_array_equal


def covariances(shape, n, seed=0):
    signals = np.random.default_rng(seed).normal(size=(*shape, n, 2 * n))
    return signals @ signals.mT / n


@pytest.mark.parametrize("kind", [np.float32, np.float64])
@pytest.mark.parametrize("n", [1, 3, 4, 22, 25])
def test_a_result_has_the_bits_that_the_command_gives_it_in_any_batch(kind, n):
    a, b = (covariances((64,), n, seed).astype(kind) for seed in range(2))
    a[1] *= np.outer(*[np.geomspace(1, 1e-3, n)] * 2).astype(kind)
    for name, arrays in [(name, [a]) for name in ("logm", "expm", "sqrtm", "invsqrtm")] + [
        ("distance", [a, b])
    ]:
        expected = getattr(spd, name)(*arrays, device="cpu")
        for count in (1, 2, 7, 18, 35):
            assert_array_equal(
                getattr(_core, name)(*(x[:count] for x in arrays), 2), expected[:count], strict=True
            )


@pytest.mark.parametrize("kind", [np.float32, np.float64])
@pytest.mark.parametrize("count", [1, 2, 700])
def test_a_mean_has_the_commands_bits(count, kind):
    a = covariances((count,), 9).astype(kind)
    assert_array_equal(_core.mean(a, 2), spd.mean(a, device="cpu"), strict=True)
    a[-1] *= -1
    with pytest.raises(InputError, match="X.*positive"):
        spd.mean(a)


@pytest.mark.parametrize("first", [(), (1,), (3,), (2, 3), (2, 1)])
@pytest.mark.parametrize("second", [(), (3,), (2, 3)])
def test_batch_axes_broadcast_as_in_the_command(first, second):
    a, b = covariances(first, 4), covariances(second, 4, 1)
    found, expected = spd.distance(a, b), spd.distance(a, b, device="cpu")
    assert type(found) is type(expected)
    assert_array_equal(found, expected, strict=True)
    assert_array_equal(spd.logm(a), spd.logm(a, device="cpu"), strict=True)


def test_what_the_typed_calls_cannot_judge_goes_to_the_command():
    a = covariances((5,), 3)
    assert _core.logm(a.round(5), None) is None
    assert _core.logm(a.astype("f4").astype("f8"), None) is None
    assert_array_equal(spd.logm(a.astype(">f8")), spd.logm(a))
    assert_array_equal(spd.logm(a[:4, :2, :2].reshape(4, 4)), spd.logm(a[:4, :2, :2].copy()))
    a[3] *= -1
    with pytest.raises(InputError, match=r"A\[3\]"):
        spd.logm(a)
    with pytest.raises(InputError, match="threads"):
        spd.logm(a[0], threads=0)
