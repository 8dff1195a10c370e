"""The experiment's cells, in the order in which they run, and where each one's trial log is."""

from dataclasses import dataclass
from pathlib import Path

from rate_bringup.catalogue import find_task
from rate_training.settings import TO_THE_LETTER

TRIALS = Path(__file__).with_name("trials")
TASKS = USB, CAP, PLUG = "usb_insertion", "bottle_cap", "plug_insertion"
UR5E = "ur5e_gelsight"  # the USB task on another arm, with colour-only pads
DEMONSTRATIONS = 100  # the expert's first successes from seed 0
TEST_SEEDS = range(1_000_000, 1_000_100)
ABLATIONS = "alert-discrete", "alert-continuous", "alert-transition", "context"


@dataclass(frozen=True)
class Recipe:
    """`rate train`'s --method, --settings and --set, on the `small` preset."""

    method: str
    settings: str | None = None
    overrides: tuple[str, ...] = ()


# The paper's methods are compared on a longer schedule than the preset's, and with every encoder at every step.
_LONG = (
    "static.steps=1500",
    "act={steps: 6000, rate: 0.002}",
    "risk={steps: 800, rate: 0.001}",
    "adapter={steps: 1200, patience: null}",
    "cadence=false",
)
# A policy that is not here is the method of that name, on the longer schedule.
RECIPES = {
    "tactile-long": Recipe("tactile", overrides=(*_LONG, "act.steps=10000")),  # more than rate-plain has in all
    "rate-paper": Recipe("rate", TO_THE_LETTER, _LONG),
    "rate-default": Recipe("rate"),
    "rate-every-step": Recipe("rate", overrides=("cadence=false",)),
}


@dataclass(frozen=True)
class Cell:
    task: str
    policy: str
    train_seed: int = 0
    folder: str = ""  # of its log, if `experiment.py` does not make it

    @property
    def name(self) -> str:
        return f"{self.task}.{self.policy}.{self.train_seed}"

    @property
    def task_file(self) -> Path:
        return (
            Path(__file__).parents[1] / "examples" / UR5E / "task.yaml" if self.task == UR5E else find_task(self.task)
        )

    @property
    def log(self) -> Path:
        return TRIALS / self.folder / f"{self.name}.csv"

    @property
    def recipe(self) -> Recipe:
        return RECIPES.get(self.policy, Recipe(self.policy, overrides=_LONG))


CELLS = [
    *(Cell(task, policy) for policy in ("expert", "vision", "tactile", "tactile-long", "rate-plain") for task in TASKS),
    *(Cell(USB, policy) for policy in (*ABLATIONS, "rate-paper")),
    Cell(UR5E, "expert"),
]
CADENCE_CELLS = [
    Cell(task, policy, folder="cadence") for task in (USB, CAP) for policy in ("rate-default", "rate-every-step")
]
