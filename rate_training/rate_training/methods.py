"""The rows of the paper's tables, as we read them."""

from dataclasses import dataclass

from rate_core import RateError
from rate_data.alerts import Formulation
from rate_policy.config import Parts
from rate_training.settings import Settings


@dataclass(frozen=True)
class Method:
    """Which stages a row runs.

    Attributes:
        touch: Whether there is a static tactile encoder, whose tokens ACT reads.
        alert: The labels that weight Eq. 6 and train the alert head; `None` for equal weights and no alert loss.
        context: Whether there is a risk encoder and an adapter.
        contrastive: Whether VITaL's pre-training of both encoders takes the place of the static stage.
        additions: Whether the settings may add relative touch, our risk encoder and a cadence.
    """

    touch: bool = True
    alert: Formulation | None = None
    context: bool = False
    contrastive: bool = False
    additions: bool = False

    def stages(self, settings: Settings) -> list[str]:
        """Their names, in order. Our risk encoder learns within `act`."""
        pretraining = ["contrastive"] if self.contrastive else ["static"] * self.touch
        refining = ["risk", "adapter"] * self.parts(settings).risk
        return [*pretraining, "act", *["probe"] * (self.alert is not None), *refining]

    def parts(self, settings: Settings) -> Parts:
        """What its network has."""
        ours = self.additions and settings.relative is not None
        return Parts(
            touch=self.touch,
            risk=self.context and not ours,
            alert=self.context and self.alert is not None,
            relative=ours,
            regrasps=ours,
            cadence=self.additions and settings.cadence,
            history=ours,
            relative_gripper=ours if settings.relative_gripper is None else settings.relative_gripper,
        )


METHODS = {
    "vision": Method(touch=False),
    "tactile": Method(),
    "vital": Method(contrastive=True),
    "alert-discrete": Method(alert="discrete"),
    "alert-continuous": Method(alert="continuous"),
    "alert-transition": Method(alert="transition"),
    "context": Method(context=True),
    "rate-plain": Method(alert="continuous", context=True),
    "rate": Method(alert="continuous", context=True, additions=True),
}


def find_method(name: str) -> Method:
    """The row called `name`."""
    if name not in METHODS:
        raise RateError(f"There is no method '{name}'.", f"Choose one of {', '.join(METHODS)}.")
    return METHODS[name]
