from pathlib import Path

import infogeo
import numpy as np
import pytest
from infogeo import InputError, features, manifold
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps
from scipy.ndimage import correlate1d
from scipy.signal import convolve2d

WEIGHTS = [0.299, 0.587, 0.114]


@pytest.fixture
def colours():
    return np.random.default_rng(0).integers(256, size=(37, 50, 3), dtype=np.uint8)


def plain_covariance(image, window, channels):
    grey = image @ WEIGHTS
    slopes = [
        np.abs(correlate1d(grey, stencil, axis, mode="nearest"))
        for stencil in ([-1, 0, 1], [1, -2, 1])
        for axis in (1, 0)
    ]
    y, x = np.indices(grey.shape)
    planes = {"texture": [grey], "position": [x, y, grey], "colour": [x, y, *np.moveaxis(image, 2, 0)]}[
        channels
    ]
    top, left, height, width = window
    return np.cov([plane[top : top + height, left : left + width].ravel() for plane in planes + slopes])


@pytest.mark.parametrize("channels", ["texture", "position", "colour"])
@pytest.mark.parametrize(
    ("settings", "count"),
    [
        ({}, 1),
        ({"tile": 16}, 6),
        ({"crop": (5, 7, 30, 41), "tile": 20, "windows": 15, "smallest": 2}, 30),
        ({"boxes": [[0, 0, 1, 2], [30, 40, 7, 10]]}, 2),
    ],
)
def test_descriptors_are_plain_covariances(colours, channels, settings, count):
    found = features.regions(colours, channels=channels, **settings)
    assert len(found.windows) == count
    assert_allclose(
        found.matrices, [plain_covariance(colours, window, channels) for window in found.windows], atol=1e-7
    )


def test_a_large_offset_costs_no_digits(colours):
    grey = colours[..., 0].astype(float)
    assert_array_equal(features.regions(grey + 1e7, tile=8).matrices, features.regions(grey, tile=8).matrices)


def test_boxes_may_be_each_images_own(colours):
    boxes = [[0, 1, 2, 9, 9], [2, 0, 0, 5, 6], [2, 3, 3, 4, 4]]
    assert_array_equal(features.regions([colours] * 3, boxes=boxes).image, [0, 2, 2])
    for wrong, words in [
        (boxes[::-1], "out of order"),
        ([[0, 0, 38, 5]], "leaves it"),
        ([[0, 0, 2.5, 5]], "whole"),
    ]:
        with pytest.raises(InputError, match=words):
            features.regions([colours] * 3, boxes=wrong)
    Path("boxes.csv").write_text("x,y,w,h\n1,2,3,4\n")
    with pytest.raises(InputError, match="top, left, height and width"):
        features.regions(colours, boxes="boxes.csv")


@pytest.mark.parametrize(
    ("mode", "name"),
    [(mode, "a.png") for mode in ("1", "L", "LA", "P", "RGB", "RGBA")]
    + [(mode, "a.JPG") for mode in ("L", "RGB", "CMYK")],
)
def test_files_read_as_pillow_shows_them(colours, mode, name):
    image = (
        Image.fromarray(np.dstack([colours, colours[::-1, :, 0]]))
        .convert("RGBA" if "A" in mode else "RGB")
        .convert(mode)
    )
    image.save(name, progressive=mode == "RGB")
    shown = Image.alpha_composite(Image.new("RGBA", image.size, "white"), Image.open(name).convert("RGBA"))
    exact = name == "a.png" and "A" not in mode
    assert_allclose(features.pixels(name)[0], np.asarray(shown)[..., :3] @ WEIGHTS, atol=1e-9 if exact else 2)


def test_sixteen_bits_are_kept():
    deep = np.random.default_rng(0).integers(2**16, size=(5, 6), dtype=np.uint16)
    Image.fromarray(deep).save("a.png")
    assert_allclose(features.pixels("a.png")[0], deep / 257, rtol=1e-7)


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_photographs_are_turned_upright(colours, name, orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    Image.fromarray(colours[..., 0]).save(name, exif=exif)
    assert_allclose(features.pixels(name)[0], ImageOps.exif_transpose(Image.open(name)), atol=2)


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
def test_a_file_that_is_cut_short_is_named_or_skipped(colours, name):
    Image.fromarray(colours).save(name)
    whole = Path(name).read_bytes()
    for length in (0, 3, 20, 200, len(whole) // 2, len(whole) - 20):
        Path("cut" + name).write_bytes(whole[:length])
        with pytest.raises(InputError, match="cut" + name):
            features.regions([name, "cut" + name])
        with pytest.warns(match="1 of the 2"):
            found = features.regions(["cut" + name, name], on_error="nan").matrices
        assert_array_equal(np.isnan(found).all(axis=(1, 2)), [True, False])


def test_a_small_file_cannot_claim_all_memory():
    Image.new("1", (12_000, 12_000)).save("a.png")
    with pytest.raises(InputError, match="12000 x 12000"):
        features.regions("a.png")


def test_folders_give_labels_and_tables_are_matched_by_name(colours):
    for name in ("dog/2.png", "dog/10.PNG", "cät/x.jpeg"):
        (path := Path("photos", name)).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(colours).save(path)
    Path("photos/.DS_Store").write_text("x")
    Path("photos/notes.txt").write_text("x")
    with pytest.warns(infogeo.InfogeoWarning, match="notes.txt"):
        assert_array_equal(features.regions("photos").labels, ["cät", "dog", "dog"])
    Path("photos/notes.txt").unlink()
    Path("labels.csv").write_text("file,age\n2.png,2\nx.jpeg,1\ndog/10.PNG,10\n")
    assert_array_equal(features.regions("photos", labels="labels.csv:age").labels, [1, 10, 2])
    Path("labels.csv").write_text(",age,file\n0,2,2.png\n1,1,x.jpeg\n2,10,10.PNG\n")
    assert_array_equal(features.regions("photos", labels="labels.csv:age").labels, [1, 10, 2])
    Path("labels.csv").write_text('"","age"\n"1",7\n"2",8\n"3",9\n')  # R's row numbers
    assert_array_equal(features.regions("photos", labels="labels.csv").labels, [7, 8, 9])
    Path("labels.csv").write_text("file,age\n2.gif,2\nx.gif,1\n10.gif,10\n")
    with pytest.raises(InputError, match="no row"):
        features.regions("photos", labels="labels.csv:age")
    Image.fromarray(colours[:9]).save("photos/dog/2.png")
    with pytest.warns(match="1 of the 3"):
        assert np.isnan(features.regions("photos", tile=30, on_error="nan").matrices[2]).all()
    Image.fromarray(colours).save("photos/dog/3.tif")
    with pytest.raises(InputError, match=r"3\.tif is neither"):
        features.regions("photos")


def test_resizing_takes_means_over_areas(colours):
    grey = colours @ WEIGHTS
    expected = np.kron(grey, np.ones((5, 60))).reshape(5, 37, 60, 50).mean(axis=(1, 3))
    assert_allclose(features.pixels(colours, size=(5, 60))[0], expected)


def test_a_blurred_image_lies_in_its_subspace_and_is_recognised():
    rng = np.random.default_rng(0)
    sharp = rng.integers(256, size=(6, 24, 24))
    kernel = rng.random((5, 5))
    bases = features.blur(sharp)
    inner = convolve2d(sharp[0], kernel, "valid").ravel()
    assert_allclose(bases[0] @ (bases[0].T @ inner), inner)
    blurred = [convolve2d(image, kernel, "same", "symm") for image in sharp]
    assert_array_equal(
        manifold.nearest(features.blur(blurred), bases, on="grassmann").indices[:, 0], range(6)
    )
    with pytest.raises(InputError, match=r"images\[1\] is of too low a rank"):
        features.blur([sharp[0], 0 * sharp[0] + 9])
