import re
from pathlib import Path

import pytest

from rate_core import RateError
from rate_training.methods import METHODS
from rate_training.settings import load_settings

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("act.step=3", "did you mean 'steps'"),
        ("act", "key=value"),
        ("act.imagenet=true", "ResNet-18"),
        ("seed=[", "YAML"),
    ],
)
def test_a_wrong_setting_names_its_fault(override, cause):
    with pytest.raises(RateError, match=cause):
        load_settings("small", None, [override])


def test_every_setting_that_the_docs_give_changes_the_preset():
    pages = "".join(page.read_text(encoding="utf-8") for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
    overrides = set(re.findall(r"--set\s+([\w.]+=[\w.]*\w)", pages)) - {"key=value"}
    settings = {override: load_settings("small", None, [override]) for override in overrides}
    assert len(settings) > 5
    assert {override for override, each in settings.items() if each == load_settings("small")} <= {"wiggle_mm=0"}


@pytest.mark.parametrize("method", ["tactile", "rate"])
@pytest.mark.parametrize("relative", [True, False])
def test_any_method_can_have_either_kind_of_gripper(method, relative):
    settings = load_settings("small", None, [f"relative_gripper={relative}"])
    assert METHODS[method].parts(settings).relative_gripper is relative
