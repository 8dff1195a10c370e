"""One tab's replay: the chosen item at the chosen step, and the user's edits."""

from collections.abc import Callable

from rate_core import RateError
from rate_core.rig import Rig
from rate_core.task import Task
from rate_data import Episode, load_episode
from rate_data.exclusions import exclude, read_exclusions
from rate_data.marks import LabelledSpan, Span, read_marks, write_marks
from rate_data.pauses import training_steps
from rate_web.drawing import draw_picture, draw_robot, picture_titles, regions
from rate_web.replay.library import Library, Replay
from rate_web.replay.plots import replay_charts
from rate_web.server import Request


class ReplayPage:
    """A `Page`."""

    def __init__(self, library: Library, rig_for: Callable[[Task], Rig]) -> None:
        self._library, self._rig_for, self._index = library, rig_for, library.first
        self._shown: tuple[Replay, Episode] | None = None
        self._drawn_step: int | None = None
        self._outdated, self._trouble = True, ""

    def act(self, request: Request) -> None:
        self._outdated, self._trouble = True, ""
        if request.action == "choose" and request.value in map(str, range(len(self._library.items))):
            self._index, self._shown = int(request.value), None
        elif self._shown is not None and self._shown[0].editable:
            try:
                _edit(self._shown[1], request)
            except (RateError, OSError) as error:
                self._trouble = str(error)

    def draw(self, request: Request) -> dict[str, str]:
        try:
            if isinstance(replay := self._library.get(self._index), RateError):
                raise replay
            return self._blank("Reading…") if replay is None else self._draw(replay, request)
        except (RateError, OSError) as error:
            return self._blank(str(error))

    def _blank(self, notice: str) -> dict[str, str]:
        self._outdated = True
        return dict.fromkeys(("pictures", "robot", "timeline", "charts", "edits"), "") | {
            "notice": regions().notice(notice)
        }

    def _draw(self, replay: Replay, request: Request) -> dict[str, str]:
        task, html, drawn = replay.review.task, regions(), {}
        self._shown = self._shown or (replay, load_episode(replay.opened.episode, task))
        episode, step = self._shown[1], min(request.step, len(replay.review.state) - 1)
        if self._outdated or step != self._drawn_step:
            seen = episode.observation(step)
            frames = [*seen.cameras.values(), *seen.tactile.values()]
            drawn["pictures"] = "".join(map(draw_picture, picture_titles(task), frames))
        if self._outdated:
            marks = read_marks(episode)
            used = training_steps(episode, marks)
            excluded = replay.editable and episode.path in read_exclusions(episode.path.parent)
            drawn |= {
                "notice": html.notice(self._trouble or replay.opened.warning),
                "timeline": html.timeline(self._index, len(episode), task.rate_hz),
                "charts": html.charts(list(replay_charts(replay, marks, used, self._rig_for(task).limits))),
                "edits": html.edits(replay.editable, marks, excluded, task.rate_hz, len(used)),
            }
        self._outdated, self._drawn_step = False, step
        return drawn | {"robot": draw_robot(task.robot_model, episode.state[step], request)}


def _edit(episode: Episode, request: Request) -> None:
    """It starts from what is on disk, so that it keeps what another tab has changed."""
    marks = read_marks(episode)
    match request.action:
        case "exclude" | "include":
            exclude(episode.path.parent, [episode.path.name], "in rate replay", undo=request.action == "include")
        case "risky" | "benign" as label:
            span = LabelledSpan(**dict(_selected(episode, request)), label=label)
            write_marks(episode, marks.model_copy(update={"spans": (*marks.spans, span)}))
        case "trim":
            write_marks(episode, marks.model_copy(update={"trim": _selected(episode, request)}))
        case "untrim":
            write_marks(episode, marks.model_copy(update={"trim": None}))
        case "unmark":
            spans = tuple(each for each in marks.spans if f"{each.start} {each.end} {each.label}" != request.value)
            write_marks(episode, marks.model_copy(update={"spans": spans}))


def _selected(episode: Episode, request: Request) -> Span:
    hz = episode.task.rate_hz
    start, end = (round(min(max(seconds * hz, 0), len(episode))) for seconds in sorted(request.span_s))
    if start == end:
        raise RateError("No span is selected.", "Drag across a plot, or type its start and end.")
    return Span(start=start, end=end)
