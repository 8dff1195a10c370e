"""Write the tables of docs/results.md from the trial logs. Each stands after a line `<!-- table: NAME -->`.

.venv/bin/python benchmarks/results_page.py
"""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from statistics import mean

from cells import ABLATIONS, CADENCE_CELLS, CAP, PLUG, TASKS, TRIALS, UR5E, USB, Cell

from rate_data.trial_log import Trial, read_trials
from rate_eval.comparison import compare
from rate_eval.scores import score
from rate_eval.tables import Table, markdown

PAGE = Path(__file__).parents[1] / "docs" / "results.md"
NOT_RUN = "not run"
# From the paper's Table III, SR and CSSR on each of TASKS; and from its Table II, SR on average and on _CONTACT_RICH.
_PAPER_ROBOT = {
    "ACT (Vision Only)": ((0, 0), (15, 33.33), (30, 33.33)),
    "ACT+UniVTAC": ((30, 0), (35, 85.71), (50, 70)),
    "RATE": ((75, 93.33), (85, 100), (60, 83.33)),
}
_TABLE_II = "tactile", *ABLATIONS, "rate-plain"
_PAPER_ABLATION = dict(zip(_TABLE_II, (44.0, 56.1, 57.5, 56.0, 56.0, 71.8), strict=True))
_PAPER_CONTACT_RICH = (
    (51, 30, 16, 49),
    (65, 31, 31, 59),
    (81, 32, 18, 66),
    (78, 41, 14, 66),
    (68, 46, 25, 56),
    (97, 71, 42, 78),
)
# From its Table I, in its order.
_CONTACT_RICH = "pull_out_key", "insert_hole", "insert_HDMI", "insert_tube"
_UNIVTAC = *_CONTACT_RICH, "lift_bottle", "lift_can", "put_bottle_in_shelf", "grasp_classify"
_PAPER_UNIVTAC = {
    "ACT (Vision Only)": (28, 19, 15, 45, 42, 20, 28, 50),
    "VITaL": (47, 25, 6, 34, 72, 8, 32, 100),
    "ACT+UniVTAC (Retrained)": (59, 23, 15, 37, 89, 47, 10, 99),
    "RATE": (97, 71, 42, 78, 74, 76, 36, 100),
}
_SECOND = "univtac_second"  # the folder of another training on the eight tasks
_PRACTICE_PAIRS = ("rate", "tactile"), ("rate-improved", "tactile-improved"), ("rate-improved", "rate")
_PAIRED = ["Difference in SR", "95% interval", "p"]


def trials(*cells: Cell) -> list[Trial]:
    """All of theirs, or none if one has not run."""
    done = all(cell.log.exists() for cell in cells)
    return [trial for cell in cells for trial in read_trials(cell.log)] if done else []


def default(task: str, policy: str, train_seed: int = 0) -> Cell:
    """With the preset as it is. `rate benchmark` makes these."""
    return Cell(task, policy, train_seed, "default")


def on_three(policy: str, folder: str = "default") -> list[Cell]:
    return [Cell(task, policy, folder=folder) for task in TASKS]


def rates(cell: Cell) -> str:
    return next((f"{row.sr:.0f} / {row.cssr:.0f}" for row in score(trials(cell))), NOT_RUN)


def paired(first: list[Cell], second: list[Cell]) -> list[str]:
    """`first` less `second`, with their cells pooled."""
    sides = {"a": first, "b": second}  # they may be one policy, on two rigs
    logs = [[replace(trial, task="pooled", policy=side) for trial in trials(*cells)] for side, cells in sides.items()]
    if not all(logs):
        return [NOT_RUN, "", ""]
    (row,) = compare(*logs)
    return [f"{row.difference:+.1f}", "{:+.1f} to {:+.1f}".format(*row.interval), f"{row.p_value:.2g}"]


def means(pairs: list[tuple[float, float]]) -> str:
    return " / ".join(f"{mean(column):.1f}" for column in zip(*pairs, strict=True))


def main_table() -> Table:
    rows = {"tactile": on_three("tactile"), "rate": on_three("rate")}
    rows["tactile, with the wiggle"] = on_three("tactile", "wiggle")
    rows |= {policy: on_three(policy) for policy in ("tactile-improved", "rate-improved")}
    return _scores(rows | {"expert": on_three("expert", "")})


def long_schedule_table() -> Table:
    return _scores({policy: on_three(policy, "") for policy in ("vision", "tactile", "tactile-long", "rate-plain")})


def _scores(rows: dict[str, list[Cell]]) -> Table:
    lines = [
        [name, *map(rates, cells), means([(row.sr, row.cssr) for row in score(trials(*cells))])]
        for name, cells in rows.items()
    ]
    return [["Ours, in MuJoCo", *TASKS, "Mean"], *lines]


def paper_table() -> Table:
    rows = [
        [name, *(f"{sr:.0f} / {cssr:.0f}" for sr, cssr in pairs), means(pairs)] for name, pairs in _PAPER_ROBOT.items()
    ]
    return [["The paper's, on its robot", "USB", "Bottle cap", "Plug", "Mean"], *rows]


def differences_table() -> Table:
    """For each task, and then for all three pooled."""
    rows = []
    for pair in _PRACTICE_PAIRS:
        first, second = map(on_three, pair)
        each = (paired([one], [other]) for one, other in zip(first, second, strict=True))
        brief = (f"{difference} ({interval})" if interval else difference for difference, interval, _ in each)
        rows.append([" less ".join(pair), *brief, *paired(first, second)])
    return [["Difference in SR", *TASKS, "All three", *_PAIRED[1:]], *rows]


def _against_first(cells: Sequence[Cell]) -> Table:
    baseline, *others = cells
    rows = [[cell.policy, rates(cell), *paired([cell], [baseline])] for cell in others]
    return [["Policy", "SR / CSSR", *_PAIRED], [baseline.policy, rates(baseline), "", "", ""], *rows]


def ablations_table() -> Table:
    heading, *rows = _against_first([Cell(USB, policy) for policy in (*_TABLE_II, "rate-paper")])
    return [[*heading, "The paper's SR on UniVTAC"], *([*row, str(_PAPER_ABLATION.get(row[0], ""))] for row in rows)]


def seeds_table() -> Table:
    pairs = [(default(task, "rate", seed), default(task, "tactile", seed)) for task in (USB, CAP) for seed in range(3)]
    rows = [[ours.task, str(ours.train_seed), rates(ours), rates(its), *paired([ours], [its])] for ours, its in pairs]
    return [["Task", "Training seed", "rate", "tactile", *_PAIRED], *rows]


def practice_variants_table() -> Table:
    names = "before", "residual", "failures-too", "weighted-by-speed", "retrained", "retrained-residual"
    cells = [Cell(PLUG, name, 0, "practice_variants") for name in names]
    seconds = [mean(trial.seconds for trial in trials(cell) if trial.success) for cell in cells]
    rows = [[cell.policy, rates(cell), f"{each:.1f}"] for cell, each in zip(cells, seconds, strict=True)]
    return [["Variant", "SR / CSSR", "Mean seconds to success"], *rows]


def _univtac_cells(policy: str, folder: str, tasks: Sequence[str] = _UNIVTAC) -> list[Cell]:
    return [Cell(f"{task}_sim", policy, 0, folder) for task in tasks]


def _success_rates(policy: str, folder: str = "univtac", tasks: Sequence[str] = _UNIVTAC) -> list[float]:
    """On each task, or none if one has not run."""
    cells = _univtac_cells(policy, folder, tasks)
    found = {row.task: row.sr for row in score(trials(*cells))}
    return [found[cell.task] for cell in cells] if found else []


def _by_task(rows: Mapping[str, Sequence[float]], tasks: Sequence[str] = _UNIVTAC) -> Table:
    """A policy has a row once it has run on every task."""
    lines = [[name, *(f"{sr:.0f}" for sr in each), f"{mean(each):.1f}"] for name, each in rows.items() if each]
    return [["SR in percent", *tasks, "Mean"], *lines]


def univtac_table() -> Table:
    policies = "vision", "vital", "tactile", "rate-plain", "rate", "expert"
    ours = {f"Ours: {policy}": _success_rates(policy) for policy in policies}
    return _by_task(ours | {f"The paper's: {name}": each for name, each in _PAPER_UNIVTAC.items()})


def _univtac_differences(folder: str, pairs: Sequence[tuple[str, str]]) -> Table:
    rows = [[" less ".join(pair), *paired(*(_univtac_cells(policy, folder) for policy in pair))] for pair in pairs]
    return [["All eight tasks", *_PAIRED], *rows]


def univtac_differences_table() -> Table:
    return _univtac_differences("univtac", [(each, "tactile") for each in ("vision", "vital", "rate-plain", "rate")])


def second_training_table() -> Table:
    policies = "tactile", "rate", "tactile-improved", "rate-improved"
    return _by_task({policy: _success_rates(policy, _SECOND) for policy in policies})


def second_differences_table() -> Table:
    return _univtac_differences(_SECOND, _PRACTICE_PAIRS)


def gripper_table() -> Table:
    tasks = "lift_bottle", "lift_can", "put_bottle_in_shelf"  # in the others' demonstrations the gripper stays still
    rows = {
        "tactile": ("tactile", _SECOND),
        "tactile, with the relative gripper": ("tactile", "relative_gripper"),
        "rate": ("rate", _SECOND),
    }
    return _by_task({name: _success_rates(*row, tasks) for name, row in rows.items()}, tasks)


def contact_ablations_table() -> Table:
    ours = {f"Ours: {policy}": _success_rates(policy, _SECOND, _CONTACT_RICH) for policy in (*_TABLE_II, "rate")}
    ours["Ours: rate, with no history of touch"] = _success_rates("rate", "no_touch_history", _CONTACT_RICH)
    theirs = {f"The paper's: {policy}": each for policy, each in zip(_TABLE_II, _PAPER_CONTACT_RICH, strict=True)}
    return _by_task(ours | theirs, _CONTACT_RICH)


def contact_differences_table() -> Table:
    cells = partial(_univtac_cells, tasks=_CONTACT_RICH)
    rows = [
        [f"{policy} less tactile", *paired(cells(policy, _SECOND), cells("tactile", _SECOND))]
        for policy in (*_TABLE_II[1:], "rate")
    ]
    history = paired(cells("rate", _SECOND), cells("rate", "no_touch_history"))
    return [["All four tasks", *_PAIRED], *rows, ["rate less rate with no history of touch", *history]]


def lerobot_table() -> Table:
    ours = default(USB, "tactile"), default(USB, "rate")
    return _against_first([*ours, Cell(USB, "lerobot-act"), Cell(USB, "lerobot-diffusion")])


def cadence_table() -> Table:
    pairs = {
        cell.task: ([cell], [replace(cell, policy="rate-every-step")])
        for cell in CADENCE_CELLS
        if cell.policy == "rate-default"
    }
    return [["Task", "With the cadence", "Without", *_PAIRED], *_with_total(pairs)]


def _with_total(pairs: dict[str, tuple[list[Cell], list[Cell]]]) -> Table:
    """A row of successes for each pair, and one for them all."""

    def successes(cells: list[Cell]) -> str:
        return f"{sum(trial.success for trial in done)} of {len(done)}" if (done := trials(*cells)) else NOT_RUN

    total = [list(chain(*side)) for side in zip(*pairs.values(), strict=True)]
    return [[name, *map(successes, pair), *paired(*pair)] for name, pair in (pairs | {"All": total}).items()]


def other_rig_table() -> Table:
    pairs = [(Cell(UR5E, "expert"), Cell(USB, "expert"))]
    pairs += [(Cell(UR5E, each, 0, "other_rig"), Cell(USB, each, 0, "other_rig")) for each in ("rate", "rate-wiggle")]
    rows = [[other.policy, rates(other), rates(ours), *paired([other], [ours])] for other, ours in pairs]
    return [["Policy", "UR5e, colour only", "xArm 7, depth and shear", *_PAIRED], *rows]


def alert_table() -> Table:
    rows = [["Task", "The alert head", "A constant", "The last value", "False alarms"]]
    for task in TASKS:
        row = json.loads((TRIALS.with_name("alerts") / f"{task}.json").read_bytes())
        errors = (f"{row[name]:.3f}" for name in ("head", "constant", "last_value"))
        alarms = f"{row['false_alarms']} of {row['benign_steps']} steps"
        rows.append([task, *errors, alarms if row["benign_steps"] else "no benign steps"])
    return rows


TABLES = {
    "main": main_table,
    "paper": paper_table,
    "differences": differences_table,
    "long_schedule": long_schedule_table,
    "ablations": ablations_table,
    "seeds": seeds_table,
    "practice_variants": practice_variants_table,
    "univtac": univtac_table,
    "univtac_differences": univtac_differences_table,
    "second_training": second_training_table,
    "second_differences": second_differences_table,
    "gripper": gripper_table,
    "contact_ablations": contact_ablations_table,
    "contact_differences": contact_differences_table,
    "lerobot": lerobot_table,
    "cadence": cadence_table,
    "other_rig": other_rig_table,
    "alert": alert_table,
}


def fill(page: str) -> str:
    return re.sub(r"(<!-- table: (\w+) -->\n)(\|.*\n)*", lambda found: found[1] + markdown(TABLES[found[2]]()), page)


if __name__ == "__main__":
    PAGE.write_text(fill(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
