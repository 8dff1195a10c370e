"""Record a full rig over DDS, and import the bag. The publisher shares the machine.

    .venv/bin/python benchmarks/recording.py [SECONDS]

Two 640x480 cameras and two 320x240 pads with depth and shear run at 30 Hz, and the joints at 120 Hz.
"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

from harness import TASK, TASK_AT_30_HZ, measure
from rclpy.serialization import serialize_message
from sensor_msgs.msg import Image, JointState
from sensors import rig_frames

from rate_core import topics
from rate_core.ros.convert import array_to_image, header
from rate_core.ros.environment import prefer_large_messages, private_domain
from rate_data.bags.storage import open_bag, storage_files
from support.commands import stack
from support.probe import Probe

JOINT_RATE = 4  # messages for each frame


def frames() -> list[dict[str, Image]]:
    """Far more than a compressor's window, so that no frame helps to compress another."""
    result = []
    for seen, touch in rig_frames(TASK, 60):
        arrays = {topics.camera_image(name): image for name, image in seen.cameras.items()}
        for pad, felt in touch.items():
            arrays[topics.tactile_image(pad)] = seen.tactile[pad]
            arrays[topics.tactile_depth(pad)], arrays[topics.tactile_shear(pad)] = felt.depth, felt.shear
        result.append({topic: array_to_image(array, 0, "") for topic, array in arrays.items()})
    return result


def cpu_seconds(pid: int) -> float:
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")


def record(probe: Probe, task_file: Path, folder: Path, seconds: int) -> dict[str, object]:
    pool = frames()
    publishers = {topic: probe.publisher(Image, topic) for topic in pool[0]}
    joints = publishers[topics.JOINT_STATES] = probe.publisher(JointState, topics.JOINT_STATES)
    with stack("nodes:=recorder", f"record:={folder}", task=task_file) as running:
        running.wait_for(lambda: all(each.get_subscription_count() for each in publishers.values()))
        time.sleep(1)
        probe.call(topics.RECORD_START)
        start_ns, spent = time.time_ns(), cpu_seconds(running.child("recorder"))
        for tick in range(30 * JOINT_RATE * seconds):
            due_ns = start_ns + tick * TASK_AT_30_HZ.period_ns // JOINT_RATE
            time.sleep(max(due_ns - time.time_ns(), 0) / 1e9)
            joints.publish(JointState(header=header(due_ns), name=list(TASK.joints), position=list(TASK.home)))
            for topic, image in pool[tick // JOINT_RATE % len(pool)].items() if tick % JOINT_RATE == 0 else ():
                image.header = header(due_ns)
                publishers[topic].publish(image)
        late_s = (time.time_ns() - due_ns) / 1e9
        time.sleep(0.2)
        load, asked = (cpu_seconds(running.child("recorder")) - spent) / seconds, time.perf_counter()
        verdict = probe.call(topics.RECORD_KEEP).message.partition(": ")[2]
        waited_s = time.perf_counter() - asked
    files = storage_files(folder / "episode_0000")
    with open_bag(files) as bag:
        stored = sum(count for (_, name), count in bag.counts.items() if "Image" in name)
    return {
        "frames_sent": 30 * seconds * len(pool[0]),
        "frames_in_bag": stored,
        "publisher_late_s": round(late_s, 3),
        "gb_a_minute": round(files[0].stat().st_size / 1e9 / seconds * 60, 2),
        "raw_gb_a_minute": round(sum(len(serialize_message(each)) for each in pool[0].values()) * 1800 / 1e9, 2),
        "recorder_cores": round(load, 2),
        "verdict": verdict,
        "verdict_after_s": round(waited_s, 2),
    }


def main() -> None:
    seconds = int(sys.argv[1]) if sys.argv[1:] else 300
    with tempfile.TemporaryDirectory() as scratch, private_domain() as variables:
        os.environ.update(variables)
        prefer_large_messages()
        folder = Path(scratch)
        (folder / "task.yaml").write_text(TASK_AT_30_HZ.model_dump_json())
        with Probe() as probe:
            result = record(probe, folder / "task.yaml", folder / "bags", seconds)
        imported = measure("import", folder / "task.yaml", folder / "bags", "--out", folder / "episodes")
        print(
            json.dumps(
                result | {"import": imported | {"times_real_time": round(seconds / imported["seconds"], 1)}}, indent=2
            )
        )


if __name__ == "__main__":
    main()
