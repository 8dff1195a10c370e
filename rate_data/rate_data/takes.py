"""A folder of recordings: one rosbag2 MCAP bag for each take."""

from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path

from rosbags.interfaces import Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

# Only kept takes lie in the folder itself, so that no other can reach a dataset by accident.
UNFINISHED, DISCARDED = "unfinished", "discarded"
_PREFIX = "episode_"
_NO_LIMIT = QosTime(0, 0)
_LATCHED = Qos(
    history=QosHistory.KEEP_LAST,
    depth=1,
    reliability=QosReliability.RELIABLE,
    durability=QosDurability.TRANSIENT_LOCAL,
    deadline=_NO_LIMIT,
    lifespan=_NO_LIMIT,
    liveliness=QosLiveliness.AUTOMATIC,
    liveliness_lease_duration=_NO_LIMIT,
    avoid_ros_namespace_conventions=False,
)


@cache
def typestore() -> Typestore:
    """The standard messages. Those that we use are the same in every ROS 2 release."""
    return get_typestore(Stores.ROS2_JAZZY)


def list_takes(folder: Path) -> dict[int, Path]:
    """Every take in `folder` by its number, whether kept, discarded or unfinished."""
    paths = (path for place in ("", UNFINISHED, DISCARDED) for path in (folder / place).glob(f"{_PREFIX}*"))
    return {int(number): path for path in paths if (number := path.name.removeprefix(_PREFIX)).isdecimal()}


class Take:
    """A bag being written, under the next number that the folder has never used."""

    def __init__(self, folder: Path, message_types: Mapping[str, str], latched: Collection[str]) -> None:
        """`message_types` gives each topic's type, and `latched` names those that a player should latch."""
        self._folder = folder
        self.path = folder / UNFINISHED / f"{_PREFIX}{max(list_takes(folder), default=-1) + 1:04d}"
        self._writer = Writer(self.path, version=9, storage_plugin=StoragePlugin.MCAP)
        self._writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        self._writer.open()
        self._connections = {
            topic: self._writer.add_connection(
                topic, name, typestore=typestore(), offered_qos_profiles=[_LATCHED] if topic in latched else []
            )
            for topic, name in message_types.items()
        }

    def write(self, topic: str, received_ns: int, serialised: bytes) -> None:
        """Add one message."""
        self._writer.write(self._connections[topic], received_ns, serialised)

    def close(self) -> None:
        """Complete the bag, and leave it among the unfinished."""
        self._writer.close()

    def finish(self, *, keep: bool) -> Path:
        """Complete the bag and move it to its place, which is returned."""
        self.close()
        place = self._folder if keep else self._folder / DISCARDED
        place.mkdir(exist_ok=True)
        return self.path.rename(place / self.path.name)
