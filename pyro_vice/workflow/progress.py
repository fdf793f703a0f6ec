"""Progress bars, which show only on a terminal."""

from typing import Any, Self

from tqdm import tqdm

from pyro_vice.inference.schedule import Schedule


def job_bar(total: int, wanted: bool) -> tqdm:
    return tqdm(total=total, unit="fit", leave=False, disable=None if wanted else True)


class FitBar:
    """One fit's steps. Their total is a guess, as a fit stops when it has converged."""

    def __init__(self, wanted: bool) -> None:
        layout = "{percentage:3.0f}%|{bar}| about {remaining} left{postfix}"
        self.bar = tqdm(total=1, leave=False, bar_format=layout, disable=None if wanted else True)

    def show(self, schedule: Schedule) -> None:
        if self.bar.disable or not schedule.position.history:
            return
        if schedule.position.stage == "sampling":
            self.bar.total = 1000
            self.bar.set_postfix_str("sampling the full model", refresh=False)
            self.bar.update(int(1000 * schedule.sampled) - self.bar.n)
            return
        last = schedule.position.history[-1]
        self.bar.total = schedule.expected_steps()
        self.bar.set_postfix_str(
            f"loss {last['loss']:.3f}, {last['dimensions']} dimensions",
            refresh=False,
        )
        self.bar.update(schedule.trainer.step - self.bar.n)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        self.bar.close()
