"""Progress bars, which show only on a terminal."""

import threading

from tqdm import tqdm

from pyro_vice.inference.schedule import Schedule


class _Bar(tqdm):
    _lock = threading.RLock()  # tqdm's own is a semaphore, which a stopped worker would leak


def job_bar(total: int, wanted: bool) -> tqdm:
    return _Bar(total=total, unit="fit", leave=False, disable=None if wanted else True)


def fit_bar(wanted: bool) -> tqdm:
    layout = "{percentage:3.0f}%|{bar}| about {remaining} left{postfix}"
    return _Bar(total=1, leave=False, bar_format=layout, disable=None if wanted else True)


def show_fit(schedule: Schedule, bar: tqdm) -> None:
    """Show one fit's steps. Their total is a guess, as a fit stops when it has converged."""
    if bar.disable or not schedule.position.history:
        return
    if schedule.position.stage == "sampling":
        bar.total, done, note = 1000, int(1000 * schedule.sampled), "sampling the full model"
    else:
        bar.total, done = schedule.expected_steps(), schedule.trainer.step
        note = "loss {loss:.3f}, {dimensions} dimensions".format(**schedule.position.history[-1])
    bar.set_postfix_str(note, refresh=False)
    bar.update(done - bar.n)
