"""The shared language of RATE: task and rig files, topics, sampling and kinematics."""

from rate_core.errors import RateError
from rate_core.observation import Observation

__all__ = ["Observation", "RateError"]
