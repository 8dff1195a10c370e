"""Which of a bag's topics carries each thing that a task needs."""

from collections import Counter
from dataclasses import dataclass

from rate_core import images, topics
from rate_core.rig import Rig
from rate_core.task import Task
from rate_data.bags.codec import COMPRESSED_IMAGE, IMAGE


@dataclass(frozen=True)
class Chosen:
    """A topic in the bag and, for an image, the encodings that it may have."""

    name: str
    encodings: images.Encodings | None = None


def select_topics(counts: Counter[tuple[str, str]], task: Task, rig: Rig) -> dict[str, Chosen]:
    """The topics that are there, by their default names. Raise `ValueError` listing all that must be and are not."""
    encodings = {
        **dict.fromkeys(topics.pictures(task), (images.COLOUR, None)),
        **dict.fromkeys(map(topics.tactile_depth, task.tactile), (images.DEPTH, images.DEPTH_MICROMETRES)),
        **dict.fromkeys(map(topics.tactile_shear, task.tactile), (images.SHEAR, images.SHEAR_MICROMETRES)),
    }
    chosen = {}
    for topic, type_name in topics.message_types(task).items():
        name = rig.topic(topic)
        usual, micrometres = encodings.get(topic, (None, None))
        forms = {(name, type_name): usual}
        if usual:
            forms |= {(name + end, COMPRESSED_IMAGE): usual for end in ("", topics.COMPRESSED, topics.COMPRESSED_DEPTH)}
        if micrometres:
            forms[name + topics.MICROMETRES, IMAGE] = micrometres
        # The first form is the most faithful, and gives way only to one that has clearly more of the frames.
        most = max(counts[form] for form in forms)
        if most:
            form = next(form for form in forms if counts[form] > 0.9 * most)
            chosen[topic] = Chosen(form[0], forms[form])
    rendered = {topics.tactile_image(pad) for pad in task.tactile if topics.tactile_depth(pad) in chosen}
    if missing := [rig.topic(topic) for topic in topics.observed(task) if topic not in chosen.keys() | rendered]:
        present = ", ".join(f"{topic} ({name})" for (topic, name), count in sorted(counts.items()) if count)
        raise ValueError(f"it lacks {', '.join(missing)}; it has {present or 'no messages'}")
    return chosen
