"""The noise ceiling in words, the same wherever it is shown."""

from pyro_vice.tasks.ceiling import Bounded


def describe_ceiling(ceiling: Bounded | None) -> str:
    if ceiling is None:
        return "Too few questions were repeated to give a noise ceiling."
    span = f"{ceiling.low:.3f} to {ceiling.high:.3f}"
    if ceiling.value is None:
        return f"The repeats are too few to fix the noise ceiling (90% interval: {span})."
    return f"The noise ceiling is {ceiling.value:.3f} (90% interval: {span})."


def explain_excess(ceiling: Bounded | None, accuracy: float, error: float | None) -> str:
    """Why an accuracy with this standard error lies above the ceiling; nothing if it does not."""
    if ceiling is None or accuracy <= (ceiling.value or ceiling.high):
        return ""
    if accuracy - 2 * (error or 0) <= ceiling.high:
        return "The accuracy lies above it, but within the sampling error of the two."
    return (
        "The accuracy lies above it, since it binds only a score on all the questions, by a model "
        "that was not trained on these answers and does not know who gave them."
    )
