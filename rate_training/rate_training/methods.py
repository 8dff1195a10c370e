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
        additions: Whether the settings may add relative touch and a cadence. The other rows stay the paper's.
    """

    touch: bool = True
    alert: Formulation | None = None
    context: bool = False
    contrastive: bool = False
    additions: bool = False

    @property
    def stages(self) -> list[str]:
        """Their names, in order."""
        pretraining = ["contrastive"] if self.contrastive else ["static"] * self.touch
        return [*pretraining, "act", *["probe"] * (self.alert is not None), *["risk", "adapter"] * self.context]

    def parts(self, settings: Settings) -> Parts:
        """What its network has."""
        full = self.context and self.alert is not None
        relative, cadence = self.additions and settings.relative is not None, self.additions and settings.cadence
        return Parts(
            touch=self.touch, risk=self.context, alert=full, relative=relative, regrasps=relative, cadence=cadence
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
