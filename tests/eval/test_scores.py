import pytest

from rate_data.trial_log import Trial
from rate_eval.report import write_report
from rate_eval.scores import score, wilson_interval


def trials(policy, safe, unsafe, failed):
    outcomes = [(True, 0.5)] * safe + [(True, 1.0)] * unsafe + [(False, 0.5)] * failed
    rest = {"limit_mm": 1.0, "max_shear_mm": 0, "seed": 0, "max_force_n": 0, "seconds": 1, "ending": ""}
    return [
        Trial(task="usb", policy=policy, trial=1, success=won, max_depth_mm=depth, **rest) for won, depth in outcomes
    ]


def test_equation_7_gives_the_papers_usb_rows():
    rows = score(trials("RATE", 14, 1, 5) + trials("ACT", 0, 0, 20))
    assert [(row.policy, row.sr, round(row.cssr, 2)) for row in rows] == [("RATE", 75, 93.33), ("ACT", 0, 0)]


def test_the_wilson_interval():
    assert wilson_interval(15, 20) == pytest.approx((53.13, 88.81), abs=0.01)


def test_a_name_stays_text_in_the_report_and_an_earlier_report_is_kept(task, tmp_path):
    for _ in range(2):
        page = write_report(tmp_path, [trials("<script>", 1, 0, 0)], "").read_text()
    assert "&lt;script&gt;" in page
    assert "<script>" not in page
    assert len(list(tmp_path.glob("report*.html"))) == 2
