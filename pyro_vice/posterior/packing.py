"""A posterior as named arrays, which an .npz file holds without a pickle."""

import json
from collections.abc import Sequence
from dataclasses import astuple
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyro_vice.data.judgments import Design
from pyro_vice.data.tasks import Task
from pyro_vice.errors import WrongLikelihoodError
from pyro_vice.posterior.frozen import Posterior, unnamed
from pyro_vice.settings import Unavailable, name_of

Arrays = dict[str, NDArray[Any]]


def pack(posterior: Posterior | None, prefix: str = "") -> Arrays:
    """All but the labels of the items and dimensions."""
    if posterior is None:
        return {}
    model = {
        "likelihood": [p if isinstance(p, str) else [name_of(p)] for p in posterior.likelihood],
        "design": astuple(posterior.design),
        "axes": dict(posterior.axes),
        "chains": posterior.chains,
        "kinds": posterior.kinds,
        "widening": posterior.widening,
    }
    arrays = {"loc": posterior.loc, "scale": posterior.scale, "model": as_text(model)}
    arrays |= {f"site.{name}": values for name, values in posterior.sites.items()}
    arrays |= {} if posterior.draws is None else {"draws": posterior.draws}
    return {prefix + name: values for name, values in arrays.items()}


def unpack(
    arrays: Arrays,
    prefix: str,
    items: tuple[str, ...],
    task: str,
    dimensions: Sequence[str] = (),
    likelihood: Sequence[Any] = (),
) -> Posterior:
    """`likelihood` supplies the parts that are the user's own, of which only names are stored."""
    own = {k.removeprefix(prefix): v for k, v in arrays.items() if k.startswith(prefix)}
    more: dict[str, Any] = {}
    if "model" in own:
        model = from_text(own["model"])
        tasks, people, has_sides = model["design"]
        more = {
            "sites": {k.removeprefix("site."): v for k, v in own.items() if k.startswith("site.")},
            "axes": {name: tuple(axes) for name, axes in model["axes"].items()},
            "likelihood": _parts(model["likelihood"], likelihood),
            "design": Design(tuple(Task(*one) for one in tasks), tuple(people), has_sides),
            "chains": model["chains"],
            **{name: model.get(name, ()) for name in ("kinds", "widening")},  # since format 3
        }
    labels = items, more.pop("design", None) or Design.of(task), tuple(dimensions)
    return Posterior(own["loc"], own["scale"], *labels, own.get("draws"), **more)


def unpack_full(
    arrays: Arrays, prefix: str, of: Posterior, likelihood: Sequence[Any] = ()
) -> Posterior | None:
    """The full model that was packed beside the dimensions `of`, if there is one."""
    if f"{prefix}full_loc" not in arrays:
        return None
    columns = unnamed(arrays[f"{prefix}full_loc"].shape[1])
    return unpack(arrays, f"{prefix}full_", of.items, of.design.task, columns, likelihood)


def _parts(stored: list[Any], given: Sequence[Any]) -> tuple[Any, ...]:
    wanted = [part[0] for part in stored if not isinstance(part, str)]
    own = [part for part in given if not isinstance(part, str)]
    if own and list(map(name_of, own)) != wanted:
        raise WrongLikelihoodError(
            f"The run was fitted with {' and '.join(wanted) or 'built-in likelihoods only'}, not "
            f"with {' and '.join(map(name_of, own))}. Give the likelihood that it was fitted with."
        )
    supplied = iter(own or map(Unavailable, wanted))
    return tuple(part if isinstance(part, str) else next(supplied) for part in stored)


def as_text(value: Any) -> NDArray[np.uint8]:
    """JSON as an array."""
    return np.frombuffer(json.dumps(value).encode(), dtype=np.uint8)


def from_text(array: NDArray[Any]) -> Any:
    return json.loads(array.tobytes())
