import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.clips import flat, noise

from beepi.classifiers import InputSpec
from beepi.training.pictures import decode_image
from beepi.vision.crop_files import embedded_crop, encode_crop
from beepi.vision.crops import Spots, cut_crops, scene_pictures, windows
from beepi.vision.frame import Frame
from beepi.vision.shrink import Shrinker

SCENE = InputSpec()
SIZES = st.tuples(st.integers(8, 120), st.integers(8, 120))
PLAIN = st.builds(InputSpec, st.sampled_from(["rgb", "grey"]), st.integers(8, 65), st.floats(0.5, 8))


def shrunk(image, bee_length, spec=SCENE):
    return Shrinker(image.shape[1::-1], bee_length, spec)(Frame.from_bgr(image))


@given(SIZES, st.floats(8, 120), st.just(SCENE) | PLAIN, st.integers(0, 4))
def test_crops_have_the_shape_asked_for_even_in_the_corners(size, bee_length, spec, count):
    small = shrunk(noise(1, size)[0], min(bee_length, *size), spec)
    bottom, right = np.array(small.colour.shape[:2]) - 1
    corners = np.array([(right, bottom), (0, 0), (right, 0), (0, bottom)])[:count]
    crops = cut_crops(spec, small, small.colour, corners)
    assert (crops.shape, crops.dtype) == ((count, *spec.shape), np.uint8)


@given(st.integers(8, 40), st.integers(8, 24))
def test_a_scene_crop_holds_the_pixels_around_its_cell(x, y):
    small, behind = (shrunk(image, 16) for image in noise(2))
    [crop] = cut_crops(SCENE, small, behind.colour, np.array([(x, y)]))
    window = np.s_[y - 8 : y + 8, x - 8 : x + 8]
    luma = small.luma[2 * y - 16 : 2 * y + 16, 2 * x - 16 : 2 * x + 16]
    assert np.array_equal(crop[:4], [luma[row::2, column::2] for row in (0, 1) for column in (0, 1)])
    assert np.array_equal(
        crop[4:].transpose(1, 2, 0), np.dstack([small.colour[window], behind.colour[window]])
    )
    assert np.abs(Frame.from_bgr(scene_pictures(crop)[0]).y.astype(int) - luma).mean() < 1


@given(st.tuples(st.integers(1, 20), st.integers(1, 20)), st.sampled_from([(), (3,)]), st.integers(1, 16))
def test_windows_are_cut_as_from_a_picture_whose_edges_are_drawn_out(size, channels, side):
    random = np.random.default_rng(side)
    stack = random.integers(0, 256, (3, *size, *channels), np.uint8)
    spots = Spots(*random.integers(0, (3, size[1] + 1, size[0] + 1), (9, 3)).T)
    wide = np.pad(stack, [(0, 0), *[(side // 2, side)] * 2, *[(0, 0)] * len(channels)], "edge")
    expected = [wide[frame, y : y + side, x : x + side] for frame, x, y in zip(*spots, strict=True)]
    assert np.array_equal(windows(stack, spots, side), expected)


def test_an_rgb_crop_has_red_first():
    spec = InputSpec("rgb")
    small = shrunk(flat((20, 100, 200))[0], 16, spec)
    [crop] = cut_crops(spec, small, small.colour, np.array([(5, 5)]))
    assert crop.mean(axis=(1, 2)) == pytest.approx((200, 100, 20), abs=2)


@given(st.integers(0, 2**32 - 1))
def test_a_crop_file_is_a_picture_that_carries_the_exact_crop(seed):
    crop = np.random.default_rng(seed).integers(0, 256, SCENE.shape, np.uint8)
    content = encode_crop(crop)
    assert np.array_equal(embedded_crop(content), crop)
    assert decode_image(content).shape == (128, 128, 3)


def test_a_cut_off_or_damaged_crop_file_carries_no_crop():
    content = encode_crop(np.full(SCENE.shape, 90, np.uint8))
    assert embedded_crop(content[:-100]) is None
    assert embedded_crop(content[:-100] + bytes(100)) is None
    assert embedded_crop(b"") is None
