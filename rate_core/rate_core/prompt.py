"""What `rate trial` tells and asks its operator, as the live page gets it."""

from pydantic import BaseModel


class Prompt(BaseModel):
    """It travels as JSON.

    Attributes:
        number: Changes with each question, so that a late answer is not taken for the next one.
        told: What the guide has said during this trial.
        choices: A label for each answer. There are none while it asks nothing.
        moves: Whether an answer can move the arm.
    """

    number: int = 0
    told: list[str] = []
    choices: dict[str, str] = {}
    moves: bool = False


class Answer(BaseModel):
    """One of the `choices` of the prompt with this `number`."""

    number: int
    choice: str
