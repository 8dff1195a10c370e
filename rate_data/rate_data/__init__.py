"""Episode files, alert labels, trial logs, the recorder node and bag import."""

from rate_data.episode import Episode, load_episode

__all__ = ["Episode", "load_episode"]
