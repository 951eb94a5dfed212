import os

import h5py
import infogeo
import numpy as np
import pytest
import scipy.linalg
from infogeo import spd
from numpy.testing import assert_allclose, assert_array_equal

CALLS = {
    "spd log matrices.npy": lambda a: spd.logm(a),
    "spd exp matrices.npy": lambda a: spd.expm(a),
    "spd sqrt matrices.npy --precision f32": lambda a: spd.sqrtm(a, precision="f32"),
    "spd invsqrt matrices.npy --ridge 0.1": lambda a: spd.invsqrtm(a, ridge=0.1),
    "spd pow matrices.npy --exponent 0.3": lambda a: spd.powm(a, 0.3),
    "spd covariance matrices.npy --shrinkage oas": lambda a: spd.covariance(a, shrinkage="oas"),
    "spd transport-map first.npy matrices.npy": lambda a: spd.transport_map(a[0], a),
    "manifold distance first.npy matrices.npy --on spd": lambda a: spd.distance(a[0], a),
    "manifold distance matrices.npy matrices.npy --on spd --pairwise": lambda a: spd.pairwise_distances(a),
    "manifold distance matrices.npy matrices.npy --on spd --nearest 3": lambda a: (
        spd.nearest(a, a, 3).distances
    ),
    "manifold mean matrices.npy --on spd --metric wasserstein": lambda a: spd.mean(a, metric="wasserstein"),
    "manifold tangent matrices.npy --on spd": lambda a: spd.tangent(a),
    "manifold geodesic first.npy matrices.npy --at 0.2 --on spd": lambda a: spd.geodesic(a[0], a, 0.2),
    "manifold log first.npy matrices.npy --on spd": lambda a: spd.log_map(a[0], a),
    "manifold exp first.npy matrices.npy --on spd": lambda a: spd.exp_map(a[0], a),
    "manifold transport first.npy matrices.npy matrices.npy --on spd": lambda a: spd.transport(a[0], a, a),
    "manifold cluster matrices.npy --k 3 --on spd": lambda a: spd.cluster(a, 3).labels,
}


@pytest.mark.parametrize("line", CALLS)
def test_each_function_has_the_bits_of_its_command(line, matrices, program):
    np.save("first.npy", matrices[0])
    program(line + " -o result.npy")
    before = matrices.copy()
    assert_array_equal(CALLS[line](matrices), np.load("result.npy"), strict=True)
    assert_array_equal(matrices, before)


@pytest.mark.parametrize("locking", [None, True, False, "best-effort"])
def test_a_file_that_h5py_has_open_is_read(matrices, locking):
    with h5py.File("x.h5", "w") as file:
        file["x"] = matrices
    with h5py.File("x.h5", locking=locking):
        assert_array_equal(spd.logm("x.h5"), spd.logm(matrices))


def test_a_format_that_is_too_new_is_not_called_damaged(matrices):
    with h5py.File("new.h5", "w", libver="latest") as file:
        file.create_dataset("x", data=matrices, compression="gzip")
    ours = infogeo.run("doctor", device="cpu").report["versions"]["HDF5"]
    for name in ("new.h5", "new.h5:/x"):
        if ours.startswith("1.") and h5py.version.hdf5_version_tuple >= (2,):
            with pytest.raises(infogeo.InputError, match=f"newer than this build's HDF5 {ours}(.|\n)*libver"):
                infogeo.spd.logm(name)
        else:
            assert np.array_equal(infogeo.spd.logm(name), infogeo.spd.logm(matrices))


def test_any_layout_gives_the_result_of_a_packed_copy(matrices):
    padded = np.zeros((60, 4, 4), dtype=[("gap", "u1"), ("value", "f8")])
    padded["value"] = matrices
    unaligned = np.frombuffer(b"x" + matrices.tobytes(), offset=1).reshape(60, 4, 4)
    views = [
        np.asfortranarray(matrices),
        matrices[::-2, ::-1, ::-1],
        matrices[:, :3, :3],
        matrices.reshape(5, 12, 4, 4).transpose(1, 0, 3, 2),
        np.broadcast_to(matrices[0], (7, 4, 4)),
        matrices.astype(">f8"),
        matrices.astype(np.float32)[::3],
        matrices.astype(np.longdouble),
        (10 * matrices).astype(np.int16)[::2],
        padded["value"],
        unaligned,
        matrices.tolist(),
        matrices[3],
        matrices[:0],
    ]
    for view in views:
        packed = np.array(
            view, dtype=np.float32 if np.asarray(view).dtype == np.float32 else np.float64, order="C"
        )
        assert_array_equal(spd.logm(view), spd.logm(packed), strict=True)
        assert spd.logm(view).shape == packed.shape
    assert_array_equal(spd.logm(np.moveaxis(matrices, 0, -1), batch_axis="last"), spd.logm(matrices))
    assert_allclose(spd.logm(matrices[3]), scipy.linalg.logm(matrices[3]), atol=1e-12)
    assert isinstance(spd.distance(matrices[0], matrices[1]), float)


def test_a_batch_of_many_pieces_is_filled_in_order():
    scales = np.linspace(1, 2, 300_000)
    assert_allclose(spd.sqrtm(scales[:, None, None] * np.eye(2))[:, 1, 1], np.sqrt(scales), rtol=1e-14)


def test_bad_items_are_named_in_pythons_words(matrices):
    matrices[17] = 0
    with pytest.raises(infogeo.InputError, match=r"^A\[17\] (?s:.*)on_error='nan'") as caught:
        spd.logm(matrices)
    assert "--" not in str(caught.value)
    with pytest.warns(infogeo.InfogeoWarning, match="1 of the 60") as warned:
        logs = spd.logm(matrices, on_error="nan")
    assert warned[0].filename == __file__
    assert np.flatnonzero(np.isnan(logs).any(axis=(1, 2))).tolist() == [17]
    with pytest.raises(ValueError, match="complex128"):
        spd.logm(matrices + 0j)
    with pytest.raises(ValueError, match=r"A\[0\]"):
        spd.logm(np.ma.masked_greater(matrices[:1], 0))
    with pytest.raises(TypeError, match="did you mean 'metric'"):
        spd.mean(matrices, metrik="affine")


def test_labels_may_be_text(matrices):
    labels = np.repeat(["small", "größer"], 30)
    matrices[30:] *= 100
    assert_array_equal(spd.classify(matrices[::2], labels[::2], matrices[1::2]), labels[1::2])


@pytest.mark.skipif("INFOGEO_EMULATED_MODULE" not in os.environ, reason="needs the CUDA emulator")
def test_tensors_on_a_gpu_give_tensors_of_their_library_on_that_gpu(matrices, succeed):
    code = """
        import pytest
        from infogeo import spd
        from infogeo._ranks import local_session

        class Tensor:
            def __init__(self, on_gpu):
                self.__dlpack__, self.__dlpack_device__ = on_gpu.__dlpack__, on_gpu.__dlpack_device__

            def numpy(self):
                return local_session().copy(self.__dlpack__(), None)

        from_dlpack = Tensor
        a = np.load("matrices.npy")
        tensor = Tensor(local_session().copy(a, 1))
        for function in (spd.logm, spd.mean, spd.pairwise_distances, spd.tangent):
            result = function(tensor)
            assert isinstance(result, Tensor) and result.__dlpack_device__() == (2, 1)
            assert np.array_equal(result.numpy(), function(a, device="cuda"))
        assert np.allclose(spd.distance(a[0], tensor).numpy(), spd.distance(a[0], a, device="cpu"))
        assert np.allclose(spd.sqrtm(tensor, precision="f32").numpy(), spd.sqrtm(a), atol=1e-4)
        rows = Tensor(local_session().copy(a.reshape(60, 16), 0))
        factor = infogeo.fisher(rows, rows)[0]["output_factor"]
        assert np.allclose(factor, a.reshape(60, 16).T @ a.reshape(60, 16) / 60)

        a[5, 0, 0] = -1
        bad = Tensor(local_session().copy(a, 0))
        with pytest.raises(infogeo.InputError, match=r"A\\[5\\]"):
            spd.logm(bad)
        assert np.isnan(spd.logm(bad, on_error="nan").numpy()).sum() == 16
        with pytest.raises(infogeo.InputError, match="another GPU"):
            spd.distance(bad, tensor)
    """
    succeed(code, INFOGEO_CUDA_MODULE=os.environ["INFOGEO_EMULATED_MODULE"], INFOGEO_EMULATOR_DEVICES="2")
