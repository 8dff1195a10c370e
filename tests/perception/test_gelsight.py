from pathlib import Path

import cv2
import numpy as np
import pytest

from rate_core.observation import Touch
from rate_core.task import Rendering
from rate_perception.gelsight import render

REAL_FRAME = Path(__file__).parents[3] / "shared/data/tactile/feats/cuboid_10-2-284.png"
METRES_PER_PIXEL = 0.02 / 320
FLAT = np.zeros((240, 320), np.float32)


def draw(depth=FLAT, shear=(0, 0)):
    return render(Touch(depth.astype(np.float32), np.full((240, 320, 2), shear, np.float32)), Rendering())


def marker_centres(image):
    _, _, stats, centres = cv2.connectedComponentsWithStats((image.max(axis=2) < 50).astype(np.uint8))
    return centres[1:][stats[1:, cv2.CC_STAT_AREA] > 40]


def test_there_are_nine_by_seven_markers():
    assert len(marker_centres(draw())) == 63


@pytest.mark.parametrize("pixels", [(3, -2), (0.25, 0), (0, -0.1)])
def test_markers_follow_shear_to_a_fraction_of_a_pixel(pixels):
    def centre(image):
        patch = image[106:134, 146:174, 2].astype(float)
        darkness = (patch.max() - 15 - patch).clip(0)
        return np.array([(darkness * axis).sum() for axis in np.indices(patch.shape)[::-1]]) / darkness.sum()

    moved = centre(draw(shear=np.multiply(pixels, METRES_PER_PIXEL))) - centre(draw())
    np.testing.assert_allclose(moved, pixels, atol=0.05)


def test_colour_shows_slope_and_not_depth():
    rows, columns = np.indices(FLAT.shape) * METRES_PER_PIXEL
    slope = 0.1 / np.sqrt(1 - 0.1**2)  # whose sine is 0.1

    def change(depth):
        return draw(depth)[104, 143].astype(int) - draw()[104, 143]

    np.testing.assert_allclose(change(FLAT + 1e-3), [0, 0, 0])
    np.testing.assert_allclose(change(slope * rows), [20, 0, -11], atol=1)
    np.testing.assert_allclose(change(slope * columns), [0, -10, 0], atol=1)


def test_wild_values_still_draw():
    np.testing.assert_array_equal(draw(FLAT + np.nan, (np.inf, np.nan)), draw())
    assert len(marker_centres(draw(shear=(1e6, 0)))) == 0


@pytest.mark.skipif(not REAL_FRAME.exists(), reason="needs a real GelSight Mini frame")
def test_the_colours_are_close_to_a_real_gelsight_mini():
    real = cv2.cvtColor(cv2.imread(str(REAL_FRAME)), cv2.COLOR_BGR2RGB)
    ours, theirs = (cv2.resize(image, (4, 3), interpolation=cv2.INTER_AREA).astype(int) for image in (draw(), real))
    assert np.abs(ours - theirs).mean() < 12
