"""A bag's `metadata.yaml`."""

from collections.abc import Sequence
from pathlib import Path

import yaml
from mcap import records

METADATA = "metadata.yaml"
_ROOT = "rosbag2_bagfile_information"
_VERSION = 8  # the last in which QoS is a string, as Humble needs; later releases read it too
_KEEP_LAST = _RELIABLE = _TRANSIENT_LOCAL = _AUTOMATIC = 1


def describe_qos(latched: bool) -> str:
    """What a player is to offer. Empty leaves it to the player."""
    profile = {
        "history": _KEEP_LAST,
        "depth": 1,
        "reliability": _RELIABLE,
        "durability": _TRANSIENT_LOCAL,
        "liveliness": _AUTOMATIC,
        "avoid_ros_namespace_conventions": False,
        **{name: {"sec": 0, "nsec": 0} for name in ("deadline", "lifespan", "liveliness_lease_duration")},
    }
    return yaml.safe_dump([profile]) if latched else ""


def describe_bag(
    file_name: str,
    schemas: Sequence[records.Schema],
    channels: Sequence[records.Channel],
    statistics: records.Statistics,
) -> tuple[str, str]:
    """The YAML that goes inside the MCAP file, and that of the file beside it."""

    def extent() -> dict[str, object]:  # made anew each time, or YAML would write an alias
        return {
            "duration": {"nanoseconds": statistics.message_end_time - statistics.message_start_time},
            "starting_time": {"nanoseconds_since_epoch": statistics.message_start_time},
            "message_count": statistics.message_count,
        }

    types = {schema.id: schema.name for schema in schemas}
    topics = [
        {
            "message_count": statistics.channel_message_counts.get(channel.id, 0),
            "topic_metadata": {
                "name": channel.topic,
                "type": types[channel.schema_id],
                "serialization_format": channel.message_encoding,
                "offered_qos_profiles": channel.metadata["offered_qos_profiles"],
                "type_description_hash": channel.metadata["topic_type_hash"],
            },
        }
        for channel in channels
    ]
    bag = {
        "version": _VERSION,
        "storage_identifier": "mcap",
        **extent(),
        "topics_with_message_count": topics,
        "compression_format": "",
        "compression_mode": "",
        "relative_file_paths": [file_name],
        "files": [{"path": file_name, **extent()}],
        "custom_data": {},
        "ros_distro": "",
    }
    return yaml.safe_dump(bag), yaml.safe_dump({_ROOT: bag})


def listed_files(folder: Path) -> list[str]:
    """The names of the files that a bag's metadata lists. Without usable metadata there are none."""
    try:
        paths = yaml.load((folder / METADATA).read_bytes(), yaml.CSafeLoader)[_ROOT]["relative_file_paths"]
        return [Path(path).name for path in paths]
    except (OSError, yaml.YAMLError, LookupError, TypeError):
        return []
