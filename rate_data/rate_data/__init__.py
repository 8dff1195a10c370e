"""Episode files, alert labels, trial logs, recording, import and export."""

from rate_data.episode import Episode, load_episode

__all__ = ["Episode", "load_episode"]
