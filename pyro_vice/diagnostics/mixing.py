"""Checks of chains, on similarities, which do not depend on the order of a model's columns."""

import numpy as np
import xarray as xr

from pyro_vice.diagnostics.checks import Check
from pyro_vice.diagnostics.conversion import arviz
from pyro_vice.inference.nuts import Chains
from pyro_vice.posterior.frozen import Floats
from pyro_vice.posterior.mixing import PARTS, has_mixed, similarity_draws, split_chain
from pyro_vice.runs.run import Run

NUTS_R_HAT, NUTS_ESS = 1.05, 100


def check_chain(run: Run) -> Check:
    name = "The full model's chain"
    if run.full is None:
        return Check(name, None, "This run has no full model.")
    advice = "The chain has not mixed, so its predictions are rough: raise `sampler_steps`."
    parts = split_chain(run.full)
    if parts.shape[1] < 4 or np.median(parts.std(1)) < 1e-6:
        return Check(name, False, "It has too few different draws to judge.", advice)
    r_hat, ess = _r_hat_and_ess(parts, "identity", "identity")
    return Check(
        name,
        has_mixed(r_hat),
        f"Over {len(r_hat)} similarities, with the chain cut in {PARTS}, the median R-hat is "
        f"{np.median(r_hat):.3f} and the median ESS {np.median(ess):.0f}.",
        advice,
        {"r_hat": float(np.median(r_hat)), "ess": float(np.median(ess))},
    )


def check_nuts(run: Run, chains: Chains, seed: int) -> list[Check]:
    exact = similarity_draws(chains.posterior, chains.diverging.size)
    exact, guide = (
        exact.reshape(*chains.diverging.shape, -1),
        similarity_draws(run.posterior, 400, seed),
    )
    r_hats, sizes = _r_hat_and_ess(exact, "rank", "bulk")
    r_hat, ess = float(np.quantile(r_hats, 0.95)), float(np.quantile(sizes, 0.05))
    ratio = float(np.median(guide.std(0) / exact.std((0, 1))))
    r = float(np.corrcoef(guide.mean(0), exact.mean((0, 1)))[0, 1])
    diverging = float(chains.diverging.mean())
    return [
        Check(
            "NUTS chains",
            r_hat < NUTS_R_HAT and ess >= NUTS_ESS and diverging < 0.01,
            f"For 95% of {exact.shape[-1]} similarities, R-hat is at most {r_hat:.3f} and ESS at "
            f"least {ess:.0f}. {diverging:.1%} of the steps diverged.",
            "The NUTS chains have not mixed, so they are a rough check: raise `samples`.",
            {"r_hat": r_hat, "ess": ess},
        ),
        Check(
            "The guide against NUTS",
            ratio > 0.8 and r > 0.95,
            f"Their mean similarities correlate at {r:.3f}. The guide's intervals are {ratio:.2f} "
            "times as wide as those of NUTS.",
            "The guide's intervals are too narrow: take intervals from NUTS."
            if r > 0.95
            else "The guide's similarities differ from those of NUTS: prefer the latter.",
            {"width_ratio": ratio, "correlation": r},
        ),
    ]


def _r_hat_and_ess(chains: Floats, r_hat: str, ess: str) -> tuple[Floats, Floats]:
    """For each pair, by ArviZ's methods of those names."""
    data = xr.Dataset({"similarity": (("chain", "draw", "pair"), chains)})
    results = arviz.rhat(data, method=r_hat), arviz.ess(data, method=ess)
    return np.asarray(results[0]["similarity"]), np.asarray(results[1]["similarity"])
