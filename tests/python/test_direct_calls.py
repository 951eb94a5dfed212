"""Small plain arrays go straight to the typed calls, and must fare as they do in a command."""

import inspect
import os
import typing
import weakref

import infogeo
import numpy as np
import pandas as pd
import pytest
from infogeo import InputError, _commands, _core, _direct, _keywords, spd
from numpy.testing import assert_array_equal


def covariances(shape, n, seed=0):
    signals = np.random.default_rng(seed).normal(size=(*shape, n, 2 * n))
    return signals @ signals.mT / n


@pytest.fixture
def commands(monkeypatch):
    """The names of the commands that have run."""
    names, run = [], _commands.Call.run
    monkeypatch.setattr(
        _commands.Call, "run", lambda call, *more: names.append(call.command) or run(call, *more)
    )
    return names


def typed(call, shape, *arrays):
    out = np.empty(shape, arrays[0].dtype)
    return out if call(*arrays, out, 2) else None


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
            found = typed(getattr(_core, name), expected[:count].shape, *(x[:count] for x in arrays))
            assert_array_equal(found, expected[:count], strict=True)
    assert_array_equal(spd.powm(a, -0.3), spd.powm(a, -0.3, device="cpu"), strict=True)


@pytest.mark.parametrize("kind", [np.float32, np.float64])
@pytest.mark.parametrize("count", [1, 2, 700])
def test_a_mean_has_the_commands_bits(count, kind):
    a = covariances((count,), 9).astype(kind)
    assert_array_equal(typed(_core.mean, (9, 9), a), spd.mean(a, device="cpu"), strict=True)
    a[-1] *= -1
    with pytest.raises(InputError, match="X.*positive"):
        spd.mean(a)


@pytest.mark.parametrize("kind", [np.float32, np.float64])
@pytest.mark.parametrize("count", [3, 700])
def test_a_weighted_mean_is_direct_and_has_the_commands_bits(count, kind, commands):
    a, w = covariances((count,), 5).astype(kind), np.random.default_rng(1).uniform(size=count)
    w[0] = 0
    cases = [w, w * 1e200, w.astype("f4"), w[::-1], list(range(count)), w > 0]
    found = [spd.mean(a, weights) for weights in cases]
    assert commands == []
    for weights, mean in zip(cases, found, strict=True):
        assert_array_equal(mean, spd.mean(a, weights, device="cpu"), strict=True)


@pytest.mark.parametrize(
    ("weights", "message"),
    [([1, -1], r"weights\[1\] is -1"), ([1, np.inf], r"weights\[1\] is inf"), ([1, 2, 3], "has 3 weights")],
)
def test_bad_weights_get_the_commands_message(weights, message):
    with pytest.raises(InputError, match=message):
        spd.mean(covariances((2,), 3), weights)


def layers_of(batch, kind=np.float64):
    a, g, b, h = (np.random.default_rng(n).normal(size=(*batch, n)).astype(kind) for n in (9, 4, 5, 1))
    return [a, b], [g, h]


@pytest.mark.parametrize("kind", [np.float32, np.float64])
@pytest.mark.parametrize("form", ["kronecker", "blocks", "exact", "diagonal"])
@pytest.mark.parametrize("batch", [(1,), (2500,), (7, 30)])
def test_fisher_is_direct_and_has_the_commands_bits(batch, form, kind, commands):
    for more in ({}, {"damping": 0.01}, {"damping": 1, "no_spectra": True, "no_bias": True, "threads": 2}):
        commands.clear()
        found = infogeo.fisher(*layers_of(batch, kind), form=form, **more)
        assert commands == []
        expected = infogeo.fisher(*layers_of(batch, kind), form=form, device="cpu", **more)
        assert commands == ["net assemble"]
        for ours, theirs in zip(found, expected, strict=True):
            assert list(ours) == list(theirs)
            for name in ours:
                assert_array_equal(ours[name], theirs[name], strict=True)


@pytest.mark.parametrize("form", ["kronecker", "blocks", "exact", "diagonal"])
@pytest.mark.parametrize(
    ("value", "message"), [(np.nan, r"activations\[1\]\[3\] has nan"), (1e200, "overflows")]
)
def test_fisher_refuses_bad_values_in_the_commands_words(form, value, message):
    activations, gradients = layers_of((20,))
    activations[1][3, 2] = value
    with pytest.raises(InputError, match=message):
        infogeo.fisher(activations, gradients, form=form, no_spectra=True)


def test_what_fisher_cannot_take_directly_goes_to_the_command(commands):
    (a, _), (g, _) = layers_of((20,))
    with pytest.raises(InputError, match="singular to rounding, even with damping"):
        infogeo.fisher(np.ones((4, 3)), np.ones((4, 3)), damping=1e-200)
    with pytest.raises(InputError, match="damping"):
        infogeo.fisher(a, g, damping=0)
    with pytest.raises(InputError, match="other axes"):
        infogeo.fisher(a.reshape(4, 5, 9), g.reshape(5, 4, 4))
    with pytest.raises(InputError, match="limit is 20000"):
        infogeo.fisher(np.ones((2, 200)), np.ones((2, 200)), form="exact")
    assert infogeo.fisher(a.astype("f4"), g)[0]["input_factor"].dtype == np.float64
    assert infogeo.fisher(a[:, :2], g)[0]["input_factor"].shape == (3, 3)
    assert len(commands) == 6


def test_a_thread_keeps_the_workspaces_of_its_last_two_streams(monkeypatch):
    class Stream:
        def __init__(self, gpu, handle, owner):
            self.handle = handle
            alive.add(self)

    alive, streams = weakref.WeakSet(), _direct._Streams()
    monkeypatch.setattr(_core, "Stream", Stream)
    first = weakref.ref(streams.adopt(0, 1, None))
    for handle in (2, 1, 3):
        streams.adopt(0, handle, None)
    assert {stream.handle for stream in alive} == {1, 3}
    assert streams.adopt(0, 1, None) is first()


def choices_in(annotation):
    if typing.get_origin(annotation) is typing.Literal:
        return list(typing.get_args(annotation))
    return [choice for part in typing.get_args(annotation) for choice in choices_in(part)]


COMMANDS = {
    spd.logm: "spd log",
    spd.expm: "spd exp",
    spd.sqrtm: "spd sqrt",
    spd.invsqrtm: "spd invsqrt",
    spd.powm: "spd pow",
    spd.covariance: "spd covariance",
    spd.transport_map: "spd transport-map",
    spd.pairwise_distances: "manifold distance",
    spd.nearest: "manifold distance",
    spd.log_map: "manifold log",
    spd.exp_map: "manifold exp",
    infogeo.fisher: "net assemble",
    infogeo.Network.fisher: "net fisher",
}


@pytest.mark.parametrize(
    "function", [*(getattr(spd, name) for name in spd.__all__), infogeo.fisher, infogeo.Network.fisher]
)
def test_a_type_checker_sees_the_settings_that_the_command_declares(function):
    declared = _commands.settings_of(COMMANDS.get(function, f"manifold {function.__name__}"))
    name = function.__annotations__["settings"].removeprefix("Unpack[").removesuffix("]")
    keywords = typing.get_type_hints(getattr(_keywords, name))
    parameters = inspect.signature(function).parameters.values()
    if function is infogeo.Network.fisher:
        expected = {key for key in declared if not declared[key].is_positional} - {
            "output",
            "overwrite",
            "labels",
        }
    else:  # the signature has the command's settings, less those that the function gives itself
        expected = {each.name for each in parameters if each.kind == each.KEYWORD_ONLY} | {
            "on"
        } & declared.keys()
    assert keywords.keys() == expected
    for key, annotation in keywords.items():
        assert key == "shrinkage" or choices_in(annotation) == declared[key].choices, key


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
    assert typed(_core.logm, a.shape, a.round(5)) is None
    assert typed(_core.logm, a.shape, a.astype("f4").astype("f8")) is None
    assert_array_equal(spd.logm(a.astype(">f8")), spd.logm(a))
    assert_array_equal(spd.logm(a[:4, :2, :2].reshape(4, 4)), spd.logm(a[:4, :2, :2].copy()))
    a[3] *= -1
    with pytest.raises(InputError, match=r"A\[3\]"):
        spd.logm(a)
    with pytest.raises(InputError, match="threads"):
        spd.logm(a[0], threads=0)


def test_a_signature_has_the_settings():
    parameters = inspect.signature(spd.tangent).parameters
    assert list(parameters)[:2] == ["X", "base"]
    assert parameters["metric"].kind == inspect.Parameter.KEYWORD_ONLY
    assert not {"on", "settings", "output"} & parameters.keys()


@pytest.mark.parametrize(
    ("call", "code", "setting"),
    [
        (lambda: spd.logm(np.eye(2), precision="f16"), "bad_setting", "precision"),
        (lambda: spd.logm(np.eye(2), ridge=np.ones(2)), "bad_setting", "ridge"),
        (lambda: spd.nearest(np.eye(2), np.eye(2), k=0), "bad_setting", "k"),
        (lambda: spd.logm(np.full((1, 2, 2), np.nan)), "bad_input", "on_error"),
        (lambda: spd.logm("absent.npy"), "unreadable", None),
    ],
)
def test_an_error_has_a_code_and_a_setting(call, code, setting):
    with pytest.raises(InputError) as caught:
        call()
    assert (caught.value.code, caught.value.setting) == (code, setting)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: infogeo.Optimiser(np.ones(3), np.ones(2)), "^x0 gives 3 parameters, but sigma0 gives 2"),
        (lambda: infogeo.policy.train("cartpole", initial=np.ones(3)), "^initial has 3 numbers"),
        (lambda: spd.logm(np.ones((3, 3, 4))), "give batch_axis='last'"),
        (lambda: spd.mean(np.ones((1, 1, 1)), closed=True), "closed needs on='curve'"),
        (lambda: spd.logm(infogeo.IN_MEMORY), "A is no output"),
    ],
)
def test_a_message_names_arrays_and_choices_as_the_caller_does(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_a_setting_for_a_file_does_not_reach_a_frame_of_its_name():
    frame = pd.DataFrame({"b": [0.5], "c": [0.5]})
    pd.DataFrame({"b": [3.5], "c": [4.5], "d": [9.5]}).to_csv("A", index=False)
    assert infogeo.manifold.distance(frame, "A", columns="A=b,c", on="euclidean") == pytest.approx(5)
    with pytest.raises(InputError, match="shape"):
        infogeo.manifold.distance(frame, "A", columns="A=b", on="euclidean")


def test_a_users_text_is_not_reworded():
    with pytest.raises(InputError, match="cannot read my --ridge <A>.npy"):
        spd.logm("my --ridge <A>.npy")


@pytest.mark.skipif("INFOGEO_EMULATED_MODULE" not in os.environ, reason="needs the CUDA emulator")
@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_a_tensor_is_computed_on_the_current_stream_into_its_librarys_memory(library, succeed):
    np.save("a.npy", covariances((20,), 5))
    code = f"""
        import contextlib, sys, types
        import pytest
        from infogeo import _direct, spd
        from infogeo._ranks import local_session

        class Device(contextlib.nullcontext):
            index = id = 1

        class Tensor:
            is_cuda, device, exports = True, Device(), []

            def __init__(self, on_gpu):
                self.on_gpu = on_gpu
                self.shape, self.dtype, self.ndim = self.get().shape, self.get().dtype, self.get().ndim

            def __dlpack__(self, stream):
                self.exports.append(stream)
                return self.on_gpu.__dlpack__()

            def __dlpack_device__(self):
                return self.on_gpu.__dlpack_device__()

            def resolve_neg(self):
                return upload(-self.get()) if hasattr(self, "is_negated") else self

            def new_empty(self, shape):
                return empty(shape, self.dtype)

            def get(self):
                return local_session().copy(self.on_gpu.__dlpack__(), None)

        def upload(array):
            return Tensor(local_session().copy(array, 1))

        def empty(shape, dtype):
            return upload(np.zeros(shape, dtype))

        if "{library}" == "torch":
            Tensor.cpu = lambda self: types.SimpleNamespace(numpy=self.get)
        from_dlpack = Tensor
        stream = lambda: types.SimpleNamespace(ptr=0, cuda_stream=0)
        cuda = types.SimpleNamespace(current_stream=stream, get_current_stream=stream, device=lambda x: x)
        sys.modules["{library}"] = types.SimpleNamespace(
            Tensor=Tensor, ndarray=Tensor, empty=empty, cuda=cuda, float32=np.float32, float64=np.float64
        )
        a = np.load("a.npy")
        calls = [spd.logm, spd.mean, lambda x, **more: spd.powm(x, 0.3, **more)]
        calls.append(lambda x, **more: spd.distance(x, x, **more))
        for array in (a, a.astype("f4")):
            for call in calls:
                assert np.array_equal(call(upload(array)).get(), call(array, device="cuda"))
        assert np.allclose(spd.distance(upload(a[0]), upload(a)).get(), spd.distance(a[0], a), atol=1e-7)
        assert set(Tensor.exports) == {{-1}} and list(_direct._streams.opened) == [(1, 0)]

        weights = np.arange(20.0)
        for given in (weights, upload(weights), upload(weights.astype("f4"))):
            assert np.array_equal(spd.mean(upload(a), given).get(), spd.mean(a, weights, device="cuda"))
        for form in ("kronecker", "diagonal"):
            (found,) = infogeo.fisher(upload(a), upload(a * 2), form=form, damping=0.1)
            (expected,) = infogeo.fisher(a, a * 2, form=form, damping=0.1, device="cuda")
            assert all(np.array_equal(found[name], expected[name]) for name in expected)
            assert {{type(array) for array in found.values()}} == {{np.ndarray}}
        assert set(Tensor.exports) == {{-1}}

        spd._MOST_VALUES_OF_A_MEAN = a.size - 1  # a large mean goes through the command
        Tensor.exports.clear()
        assert np.array_equal(spd.mean(upload(a)).get(), spd.mean(a, device="cuda")) and Tensor.exports == [1]

        negated = upload(-a)
        negated.is_negated = True
        for settings in ({{}}, {{"device": "cuda"}}):
            assert np.allclose(spd.expm(negated, **settings).get(), spd.expm(a))

        bad = a.copy()
        bad[5, 0, 0] = -1
        with pytest.raises(infogeo.InputError, match=r"A\\[5\\]"):
            spd.logm(upload(bad))
        Tensor.exports.clear()
        assert np.allclose(spd.logm(upload(a)).get(), spd.logm(a)) and set(Tensor.exports) == {{-1}}
    """
    succeed(code, INFOGEO_CUDA_MODULE=os.environ["INFOGEO_EMULATED_MODULE"], INFOGEO_EMULATOR_DEVICES="2")
