"""Which of a bag's topics carries each thing that a task needs."""

from collections import Counter

from rate_core import topics
from rate_core.rig import Rig
from rate_core.task import Task
from rate_data.bags.codec import COMPRESSED_IMAGE, IMAGE


def select_topics(counts: Counter[tuple[str, str]], task: Task, rig: Rig) -> dict[str, str]:
    """The topics that are there, by their default names. Raise `ValueError` listing all that must be and are not."""
    chosen = {}
    for topic, type_name in topics.message_types(task).items():
        name = rig.topic(topic)
        forms = [(name, type_name)]
        if type_name == IMAGE:
            forms += [(name + end, COMPRESSED_IMAGE) for end in ("", topics.COMPRESSED, topics.COMPRESSED_DEPTH)]
        # The first form is the most faithful, and gives way only to one that has clearly more of the frames.
        most = max(counts[form] for form in forms)
        if most:
            chosen[topic] = next(form[0] for form in forms if counts[form] > 0.9 * most)
    rendered = {topics.tactile_image(pad) for pad in task.tactile if topics.tactile_depth(pad) in chosen}
    if missing := [rig.topic(topic) for topic in topics.observed(task) if topic not in chosen.keys() | rendered]:
        present = ", ".join(f"{topic} ({name})" for (topic, name), count in sorted(counts.items()) if count)
        raise ValueError(f"it lacks {', '.join(missing)}; it has {present or 'no messages'}")
    return chosen
