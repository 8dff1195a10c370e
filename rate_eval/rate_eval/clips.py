"""An episode as a video of the monitor's panel."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from rate_core import Observation
from rate_core.images import encode_jpeg
from rate_data.trial_log import Trial
from rate_data.video import write_video
from rate_eval.charts import Chart, chart
from rate_eval.rollouts import Watcher
from rate_policy.panel import draw_panel


@dataclass
class Clip:
    """One trial's video (H.264 in MP4), the frame with the highest alert (JPEG), and each step's predicted alert."""

    trial: Trial
    video: bytes = b""
    poster: bytes = b""
    shape: tuple[int, ...] = ()  # the video's rows and columns
    seconds: float = 0.0
    alerts: list[float] = field(default_factory=list)

    @property
    def alert_chart(self) -> Chart:
        return chart("alert", {"predicted": np.array(self.alerts)}, (0, self.seconds), (0, 1))


@contextmanager
def filming(clip: Clip, rate_hz: float) -> Iterator[Watcher]:
    """Fill `clip` from the steps that the watcher is shown."""
    buffer = io.BytesIO()
    with write_video(buffer, rate_hz) as film:
        steps, highest = 0, -1.0

        def watch(observation: Observation, alert: float | None) -> None:
            nonlocal steps, highest
            if alert is not None:
                clip.alerts.append(alert)
            panel = draw_panel(observation.cameras, observation.tactile, clip.alerts, f"{steps / rate_hz:4.1f} s")
            film(panel)
            if (alert or 0.0) > highest:
                highest = alert or 0.0
                clip.poster = encode_jpeg(panel).tobytes()
            steps += 1
            clip.shape, clip.seconds = panel.shape[:2], steps / rate_hz

        yield watch
    clip.video = buffer.getvalue()
