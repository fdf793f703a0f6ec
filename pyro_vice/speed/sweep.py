"""The fused kernel's code: a rule's log likelihood and gradient in one pass over the trials.

It works a block of trials at a time, whose rows stay in the first-level cache: it gathers the
pairs' sums, takes the softmaxes across the block, and scatters the gradient.
"""

import logging
from collections.abc import Callable, Iterator
from functools import cache, reduce
from itertools import product
from typing import Any, NamedTuple

from pyro_vice.data.tasks import Task
from pyro_vice.speed.simd import FLOAT, INT32, INT64, LANES, Array, Function, Value, sum_each

log = logging.getLogger(__name__)

BLOCK = 32
WIDE = 2 * LANES  # trials in one softmax, whose long chains of operations then overlap
PARAMETERS = ("matrix", "item_terms", "weights", "traits", "planes", "gains")
ARRAYS: dict[str, Any] = {"count": INT64, "rows": INT64, "factors": FLOAT}
ARRAYS |= {"items": INT32, "people": INT32, "sides": INT32, "votes": FLOAT}
ARRAYS |= dict.fromkeys((*PARAMETERS, *(f"{name}_gradient" for name in PARAMETERS)), FLOAT)
ARRAYS |= {"log_answers": FLOAT, "chances": FLOAT}


class Layout(NamedTuple):
    """What a kernel is compiled for."""

    task: Task
    groups: tuple[tuple[bool, int], ...]  # of the matrix's columns: is it a distance, its width
    planes: int  # of the continua; an item's row of them has every x, and then every y
    traits: tuple[str, ...]  # a person's "sharpness" and "lapse", then a "side" for each place
    given: frozenset[str]  # which of ARRAYS there are
    is_large: bool  # the matrix outgrows the cache, so its rows are fetched a block early
    rounding: tuple[float, float]  # under the root of a distance, and of one within a plane


@cache
def compiled_sweep(layout: Layout) -> Callable[..., None]:
    """Takes the table of ARRAYS and a shard. Outputs must have room for whole blocks."""
    return _Sweep(layout).function.compile()


@cache
def can_compile() -> bool:
    """Whether LLVM works here, as tried on the smallest kernel."""
    try:
        compiled_sweep(Layout(Task("anchor"), ((True, LANES),), 0, (), frozenset(), True, (0, 0)))
    except Exception as error:
        log.warning(f"Fits will be slower, since the fast kernel cannot be compiled: {error}")
        return False
    return True


class _Sweep:
    def __init__(self, layout: Layout) -> None:
        self.task, self.traits, self.given = layout.task, layout.traits, layout.given
        self.planes, (self.softness, self.rounding) = layout.planes, layout.rounding
        self.function = function = Function(ARRAYS)
        self.arrays, self.width = function.arrays, sum(width for _, width in layout.groups)
        self.groups: list[tuple[bool, range]] = []
        for is_distance, width in layout.groups:
            first = self.groups[-1][1].stop if self.groups else 0
            self.groups.append((is_distance, range(first, first + width, LANES)))
        self._scratch: dict[Any, Array] = {}
        for name in PARAMETERS:
            if f"{name}_gradient" in self.given:
                function.clear(f"{name}_gradient")
        self.count = self.arrays["count"][0]
        has_gradient = "matrix_gradient" in self.given
        with function.loop(self.count, BLOCK) as start:
            with function.loop(BLOCK) as trial:
                self._gather(trial, start + trial)
                if layout.is_large:
                    self._fetch("matrix_gradient" if has_gradient else "matrix", start + trial)
            with function.loop(BLOCK, LANES) as trial:
                self._add_up(trial)
            with function.loop(BLOCK, WIDE) as trial:
                self._choose(trial, start + trial)
            if has_gradient:
                with function.loop(BLOCK) as trial:
                    if layout.is_large:
                        self._fetch("matrix", start + trial)
                    self._scatter(trial)

    def block(self, *name: Any, kind: Any = FLOAT, each: int = 1) -> Array:
        """Scratch memory with `each` numbers for every trial of a block."""
        if name not in self._scratch:
            self._scratch[name] = self.function.scratch(BLOCK * each, kind)
        return self._scratch[name]

    def _gather(self, trial: Value, place: Value) -> None:
        arrays, task, given, count = self.arrays, self.task, self.given, self.count
        last = place.at_most(count - 1)  # the last block repeats the last trial, with no weight
        row = arrays["rows"][last]
        weight = arrays["votes"][row] if "votes" in given else self.function.constant(1.0)
        weight = weight * arrays["factors"][last] if "factors" in given else weight
        self.block("weight")[trial] = place.if_below(count, weight, 0.0)
        person = arrays["people"][row] if "people" in given else self.function.constant(0)
        self.block("person", kind=INT64)[trial] = person
        for trait in self._traits():
            column: Any = self.traits.index(trait[0])
            if trait[0] == "side":
                column = arrays["sides"][row * len(task.options) + trait[1]] + column
            cell = person * len(self.traits) + column
            self.block("cell", *trait, kind=INT64)[trial] = cell
            self.block(*trait)[trial] = arrays["traits"][cell]

        items = [arrays["items"].at(row * task.size)[column] for column in range(task.size)]
        for column, item in enumerate(items):
            self.block("item", column, kind=INT64)[trial] = item
            if "item_terms" in given:
                self.block("item term", column)[trial] = arrays["item_terms"][item]
        rows = [arrays["matrix"].at(item * self.width) for item in items]
        for group, (is_distance, offsets) in enumerate(self.groups):
            totals: dict[Any, Any] = dict.fromkeys(task.pairs, 0)
            for offset in offsets:
                vectors = [own.vector(offset) for own in rows]
                for a, b in task.pairs:
                    left, right = vectors[a], vectors[b]
                    if is_distance:
                        left = right = left - right
                    totals[a, b] = left * self._weighted(right, person, offset) + totals[a, b]
            for pair, total in totals.items():
                if not group:  # which has the dot products, and so is added as it is
                    total = sum(self._nearness(trial, items, person, pair), total)
                self.block("sum", group, pair, each=LANES)[trial * LANES] = total

    def _nearness(
        self, trial: Value, items: list[Value], person: Value, pair: Any
    ) -> Iterator[Value]:
        """A pair's similarity in each plane. What its gradient needs is kept."""
        left, right = (self.arrays["planes"].at(items[c] * (2 * self.planes)) for c in pair)
        for offset in range(0, self.planes, LANES):
            across, up = (left.vector(k) - right.vector(k) for k in (offset, offset + self.planes))
            distance = (across * across + up * up + self.rounding).sqrt()
            gain = self.arrays["gains"].at(person * self.planes).vector(offset)
            value, pull = -(distance + 1).log(), -gain / (distance * (distance + 1))
            for name, slope in {"x": pull * across, "y": pull * up, "gain": value}.items():
                self.block("by", name, pair, offset, each=LANES)[trial * LANES] = slope
            yield gain * value

    def _scatter_nearness(self, trial: Value, items: list[Value], person: Value) -> None:
        gains = self.arrays["gains_gradient"].at(person * self.planes)
        rows = [self.arrays["planes_gradient"].at(item * (2 * self.planes)) for item in items]
        for pair, offset in product(self.task.pairs, range(0, self.planes, LANES)):
            slope = self.block("slope", 0, pair)[trial].spread()
            x, y, gain = (
                slope * self.block("by", name, pair, offset).vector(trial * LANES)
                for name in ("x", "y", "gain")
            )
            gains[offset] = gains.vector(offset) + gain
            left, right = (rows[column] for column in pair)
            for place, pull in ((offset, x), (offset + self.planes, y)):
                left[place] = left.vector(place) + pull
                right[place] = right.vector(place) - pull

    def _fetch(self, name: str, place: Value) -> None:
        """Ask for what is needed next: this block's gradient, or the next block's matrix."""

        def items(blocks_ahead: int) -> Array:
            row = self.arrays["rows"][(place + blocks_ahead * BLOCK).at_most(self.count - 1)]
            return self.arrays["items"].at(row * self.task.size)

        if name == "matrix":
            items(3).prefetch(1)
        shown = items(int(name == "matrix"))
        for column in range(1, self.task.size):  # trials come in order of their first item
            self.arrays[name].at(shown[column] * self.width).prefetch(self.width)

    def _add_up(self, trial: Value) -> None:
        for pair in self.task.pairs:
            for group in range(len(self.groups)):
                sums = self.block("sum", group, pair).at(trial * LANES)
                total = sum_each([sums.vector(LANES * lane) for lane in range(LANES)])
                self.block("total", group, pair)[trial] = total

    def _choose(self, trial: Value, place: Value) -> None:
        task, roots = self.task, {}
        similarities: dict[Any, Any] = dict.fromkeys(task.pairs, 0)
        for pair in task.pairs:
            for group, (is_distance, _) in enumerate(self.groups):
                total = self.block("total", group, pair).vector(trial, WIDE)
                if is_distance:
                    roots[group, pair] = (total + self.softness).sqrt()
                similarities[pair] += -roots[group, pair] if is_distance else total
            if "item_terms" in self.given:
                similarities[pair] += sum(
                    self.block("item term", c).vector(trial, WIDE) for c in pair
                )
        traits = {trait: self.block(*trait).vector(trial, WIDE) for trait in self._traits()}
        sharpness, lapse = traits.get(("sharpness",)), traits.get(("lapse",))
        raw = [sum(similarities[pair] for pair in option.pairs) for option in task.options]
        scores: list[Any] = [
            (own if sharpness is None else own * sharpness) + traits.get(("side", option), 0)
            for option, own in enumerate(raw)
        ]

        weight = self.block("weight").vector(trial, WIDE)
        log_answer: Any = 0
        slopes: list[Any] = [0] * len(scores)
        trait_slopes: dict[Any, Any] = dict.fromkeys(traits, 0)
        if len(scores) == 1:  # nothing is chosen, so the score itself is given, for torch to go on
            log_answer, slopes = scores[0], [weight]
        for pick in range(task.picks if len(scores) > 1 else 0):
            left = scores[pick:]
            top = reduce(Value.at_least, left)
            odds = [(score - top).exp() for score in left]
            total = reduce(Value.__add__, odds)
            share = 1 / total
            chances = shares = [each * share for each in odds]
            if lapse is None:
                log_answer, pull = left[0] - top - total.log() + log_answer, weight
            else:
                chances = [(1 - lapse) * each + lapse * (1 / len(left)) for each in shares]
                log_answer, ratio = chances[0].log() + log_answer, weight / chances[0]
                pull = ratio * (1 - lapse) * shares[0]
                trait_slopes["lapse",] += ratio * (1 / len(left) - shares[0])
            slopes[pick] += pull * sum(shares[1:])
            for option, each in enumerate(shares[1:], pick + 1):
                slopes[option] += -(pull * each)
            if "chances" in self.given and not pick:
                for option, each in enumerate(chances):
                    self.arrays["chances"][place * len(scores) + option * WIDE] = each
        self.arrays["log_answers"][place] = log_answer * weight
        if "matrix_gradient" not in self.given:
            return

        if sharpness is not None:
            trait_slopes["sharpness",] = sum(a * b for a, b in zip(slopes, raw, strict=True))
        for trait, own in trait_slopes.items():
            self.block("slope", *trait)[trial] = slopes[trait[1]] if trait[0] == "side" else own
        by_item: list[Any] = [0] * task.size
        for pair in task.pairs:
            slope: Any = sum(
                s for s, own in zip(slopes, task.options, strict=True) if pair in own.pairs
            )
            slope = slope if sharpness is None else slope * sharpness
            for group, (is_distance, _) in enumerate(self.groups):
                own = -slope / roots[group, pair] if is_distance else slope
                self.block("slope", group, pair)[trial] = own
            for column in pair:
                by_item[column] += slope
        if "item_terms" in self.given:
            for column, slope in enumerate(by_item):
                self.block("slope", "item term", column)[trial] = slope

    def _scatter(self, trial: Value) -> None:
        arrays, task, person = self.arrays, self.task, self.block("person")[trial]
        for trait in self._traits():
            cell = self.block("cell", *trait)[trial]
            arrays["traits_gradient"][cell] += self.block("slope", *trait)[trial]
        items = [self.block("item", column)[trial] for column in range(task.size)]
        if "item_terms" in self.given:
            for column, item in enumerate(items):
                slope = self.block("slope", "item term", column)[trial]
                arrays["item_terms_gradient"][item] += slope
        self._scatter_nearness(trial, items, person)
        starts = [item * self.width for item in items]
        rows = [arrays["matrix"].at(start) for start in starts]
        targets = [arrays["matrix_gradient"].at(start) for start in starts]
        for group, (is_distance, offsets) in enumerate(self.groups):
            slopes = {pair: self.block("slope", group, pair)[trial].spread() for pair in task.pairs}
            for offset in offsets:
                vectors = [own.vector(offset) for own in rows]
                pulls: list[list[tuple[Value, Value]]] = [[] for _ in items]
                of_weights: Any = 0
                for (a, b), slope in slopes.items():
                    left, right = vectors[a], vectors[b]
                    weighted = self._weighted(slope, person, offset)
                    if is_distance:
                        left = right = left - right
                    pulls[a].append((weighted, right))
                    pulls[b].append((-weighted if is_distance else weighted, left))
                    if "weights" in self.given:
                        of_weights += slope * left * right
                for target, products in zip(targets, pulls, strict=True):
                    total = target.vector(offset)
                    for factor, vector in products:
                        total = factor * vector + total
                    target[offset] = total
                if "weights" in self.given:
                    own = arrays["weights_gradient"].at(person * self.width)
                    own[offset] = of_weights * (0.5 if is_distance else 1.0) + own.vector(offset)

    def _weighted(self, vector: Value, person: Value, offset: int) -> Value:
        if "weights" not in self.given:
            return vector
        return vector * self.arrays["weights"].at(person * self.width).vector(offset)

    def _traits(self) -> list[tuple[Any, ...]]:
        """Those of one trial."""
        sides = range(len(self.task.options) if "side" in self.traits else 0)
        return [(name,) for name in self.traits if name != "side"] + [("side", k) for k in sides]
