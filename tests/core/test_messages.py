import array

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from rclpy.serialization import serialize_message
from sensor_msgs.msg import CompressedImage, Image, JointState

from rate_core import images, messages, micrometres
from rate_core.ros.convert import array_to_image, header, trajectory_to_message
from rate_core.trajectory import Trajectory
from rate_data.bags.codec import typestore

RNG = np.random.default_rng(0)
PUBLISHED = {
    "rgb8": RNG.integers(0, 256, (4, 6, 3), dtype=np.uint8),
    "32FC1": RNG.random((4, 6), dtype=np.float32),
    "32FC2": RNG.random((4, 6, 2), dtype=np.float32),
}
ANY = {**images.COLOUR, **images.DEPTH, **images.SHEAR}


def image(encoding, width, height, step, data, big=0):
    return Image(
        encoding=encoding, width=width, height=height, step=step, is_bigendian=big, data=array.array("B", data)
    )


@pytest.mark.parametrize("encoding", PUBLISHED)
def test_an_image_reads_back_from_a_topic_and_from_a_bag(encoding):
    message = array_to_image(PUBLISHED[encoding], 5, "frame")
    from_bag = typestore().deserialize_cdr(serialize_message(message), "sensor_msgs/msg/Image")
    for received in (message, from_bag):
        np.testing.assert_array_equal(images.image_to_array(received, ANY), PUBLISHED[encoding])


@pytest.mark.parametrize("encoding", PUBLISHED)
def test_images_pass_to_and_from_cv_bridge(encoding):
    bridge = pytest.importorskip("cv_bridge", exc_type=ImportError).CvBridge()
    pixels = PUBLISHED[encoding]
    np.testing.assert_array_equal(bridge.imgmsg_to_cv2(array_to_image(pixels, 5, "frame")), pixels)
    theirs = image(encoding, 6, 4, pixels.nbytes // 4, bridge.cv2_to_imgmsg(pixels, encoding).data)
    np.testing.assert_array_equal(images.image_to_array(theirs, ANY), pixels)


@pytest.mark.parametrize(
    ("encoding", "red"),
    [("rgb8", [255, 0, 0]), ("bgr8", [0, 0, 255]), ("rgba8", [255, 0, 0, 9]), ("bgra8", [0, 0, 255, 9])],
)
def test_red_stays_red_in_any_encoding_with_padded_rows(encoding, red):
    padded = image(encoding, 3, 2, 3 * len(red) + 3, (red * 3 + [7, 7, 7]) * 2)
    np.testing.assert_array_equal(images.image_to_array(padded), np.full((2, 3, 3), [255, 0, 0]))


def test_big_endian_depth_is_swapped():
    message = image("32FC1", 2, 1, 8, np.array([1.5, -2], ">f4").tobytes(), big=1)
    assert images.image_to_array(message, images.DEPTH).tolist() == [[1.5, -2]]


@pytest.mark.parametrize("bad", [image("rgb8", 3, 2, 9, [0] * 17), image("rgb8", 3, 2, 8, [0] * 18), PUBLISHED])
def test_a_short_buffer_or_the_wrong_kind_of_image_is_refused(bad):
    with pytest.raises(ValueError, match=r"do not make|encoding"):
        images.image_to_array(array_to_image(bad["32FC1"], 0, "") if bad is PUBLISHED else bad)


@given(st.permutations(["a", "b", "grip", "extra"]), st.integers(0, 4))
def test_joints_are_read_by_name_across_messages(names, split):
    value = {"a": 1.0, "b": 2.0, "grip": 3.0, "extra": float("nan")}
    reader = messages.JointReader(["a", "b", "grip"])
    parts = [
        JointState(header=header(7), name=part, position=[value[n] for n in part])
        for part in (names[:split], names[split:])
    ]
    readings = [reading for reading in map(reader.read, parts) if reading is not None]
    assert [(stamp, positions.tolist()) for stamp, positions in readings] == [(7, [1, 2, 3])]


def test_a_live_gripper_does_not_make_a_silent_arm_fresh_but_a_resting_gripper_is_fine():
    reader = messages.JointReader(["a", "grip"], may_rest=["grip"])
    reader.read(JointState(header=header(1), name=["a", "grip"], position=[1.0, 2.0]))
    assert reader.read(JointState(header=header(10**9), name=["grip"], position=[3.0])) is None
    assert reader.read(JointState(header=header(10**10), name=["a"], position=[4.0]))[1].tolist() == [4, 3]


def test_a_trajectory_is_matched_by_joint_name_and_timed_from_its_stamp():
    message = trajectory_to_message(Trajectory.from_plan(10**9, 6 * 10**8, np.array([[1, 2], [3, 4]])), ["b", "a"])
    read = messages.message_to_trajectory(message, ["a", "b"], received_ns=0)
    assert read.times_ns.tolist() == [16 * 10**8, 22 * 10**8]
    assert [read.at(t * 10**8).tolist() for t in (0, 19, 30)] == [[2, 1], [3, 2], [4, 3]]


@pytest.mark.parametrize(
    ("names", "points", "period", "reason"),
    [
        (["a"], [[1]], 1, "lacks b"),
        (["a", "b", "a"], [[1, 2, 3]], 1, "twice"),
        (["a", "b"], [[1]], 1, "one position per joint"),
        (["a", "b"], np.empty((0, 2)), 1, "one point or more"),
        (["a", "b"], [[1, np.nan]], 1, "not finite"),
        (["a", "b"], [[1, 2], [1, 2]], 0, "do not increase"),
    ],
)
def test_a_meaningless_command_is_refused(names, points, period, reason):
    message = trajectory_to_message(Trajectory.from_plan(1, period, np.array(points)), names)
    with pytest.raises(ValueError, match=reason):
        messages.message_to_trajectory(message, ["a", "b"], 0)


@given(arrays(np.int16, st.sampled_from([(3, 5), (4, 2, 2)]), elements=st.integers(-32766, 32766)))
def test_packed_depth_and_shear_keep_every_micrometre(counts):
    format_, data = micrometres.pack(counts * 1e-6)
    field = images.image_to_array(CompressedImage(format=format_, data=array.array("B", data.tobytes())), ANY)
    np.testing.assert_array_equal(micrometres.to_counts(field), counts)
