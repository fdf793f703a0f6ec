"""Guides whose parameters have a column a dimension, so that dimensions can come and go."""

from typing import Any

import pyro
import pyro.distributions as dist
import torch
from torch import Tensor, nn
from torch.distributions import Distribution

from pyro_vice.errors import InputError
from pyro_vice.guides.sites import Site, latent_sites, prior_sites
from pyro_vice.models.model import ViceModel

START_SPREAD = 0.3  # wide enough that some weights begin in the slab; from less, dimensions die
START_LOG_SCALE = -3.0
NEARLY_ZERO = 1e-6


class ColumnGuide(nn.Module):
    """Holds a loc for each of a model's latent sites, and perhaps a log scale."""

    def __init__(self, model: ViceModel) -> None:
        super().__init__()
        self.sites = latent_sites(model)
        self.weights_site = model.prior.site
        self.prior_sites = prior_sites(model)
        self.locs, self.log_scales = nn.ParameterDict(), nn.ParameterDict()
        usual = model.likelihood.declared.start
        spreads = {self.weights_site: START_SPREAD} | model.prior.start_spreads
        for name, site in self.sites.items():
            start = torch.zeros(site.shape, device=site.device)
            if name in usual:
                start = site.unconstrained(site.constrained(start).fill_(usual[name][0]))
            elif name not in self.prior_sites:
                start = site.typical()
            self.locs[name] = start
        for name in [name for name in spreads if name in self.sites]:
            self.locs[name].data.normal_(0, spreads[name])

    @property
    def loc(self) -> Tensor:
        """Items x dimensions."""
        return self.locs[self.weights_site]

    @property
    def is_restricted(self) -> bool:
        """Whether the prior on the weights allows only some numbers."""
        return self.weights_site in self.sites and bool(self.sites[self.weights_site].transform)

    def median(self) -> dict[str, Tensor]:
        """The centre of each latent site."""
        return {name: site.constrained(self.locs[name]) for name, site in self.sites.items()}

    def scales(self) -> dict[str, Tensor]:
        """Of each site, unconstrained."""
        return {name: values.exp() for name, values in self.log_scales.items()}

    def draw(self, name: str, count: int) -> Tensor:
        """`count` draws of one site, in mirrored pairs."""
        free = self.locs[name].expand(count, *self.locs[name].shape)
        if name in self.log_scales:
            noise = torch.randn_like(free)
            noise[1::2] = -noise[: count - 1 : 2]
            free = free + self.log_scales[name].exp() * noise
        return self.sites[name].constrained(free)

    def constrain(self) -> None:
        """Called after each optimiser step."""

    @staticmethod
    def _register(name: str, parameter: Tensor) -> Tensor:
        # Pyro's parameter store is global: under one name, two guides would share their values.
        return pyro.param(f"{name}@{id(parameter):x}", parameter)


class MeanFieldNormal(ColumnGuide):
    """An independent Normal for every weight: VICE's guide."""

    def __init__(self, model: ViceModel) -> None:
        super().__init__(model)
        if self.is_restricted:
            raise InputError(
                "A Normal guide draws any real number, but this prior's support is restricted, so "
                "the ELBO would be infinite. Use guide='point', an autoguide, or a prior on all "
                "real numbers (the model's ReLU makes the embedding non-negative)."
            )
        for name, loc in self.locs.items():
            self.log_scales[name] = torch.full_like(loc, START_LOG_SCALE)

    @property
    def scale(self) -> Tensor:
        """Items x dimensions."""
        return self.log_scales[self.weights_site].exp()

    def forward(self, *model_args: Any, **model_kwargs: Any) -> None:
        for name, site in self.sites.items():
            loc = self._register(f"{name}.loc", self.locs[name])
            log_scale = self._register(f"{name}.log_scale", self.log_scales[name])
            normal = _Normal(loc, log_scale).to_event(loc.ndim)
            pyro.sample(name, _Transformed(normal, site) if site.transform else normal)


class _Transformed(dist.TransformedDistribution):
    """Torch's own works out its shape with SymPy, and inverts each draw to find its density."""

    def __init__(self, normal: Any, site: Site) -> None:
        assert site.transform
        self.base_dist, self.transforms = normal, [site.transform.with_cache()]
        Distribution.__init__(self, torch.Size(), site.distribution.shape(), validate_args=False)

    def expand(self, batch_shape: Any, _instance: Any = None) -> Any:
        return dist.TransformedDistribution(self.base_dist, self.transforms).expand(batch_shape)


class _Normal(dist.Normal):
    """A Normal that remembers its last draw's noise, which makes that draw's density cheap."""

    def __init__(self, loc: Tensor, log_scale: Tensor) -> None:
        super().__init__(loc, log_scale.exp(), validate_args=False)
        self._log_scale = log_scale
        self._draw: Tensor | None = None

    def expand(self, batch_shape: Any, _instance: Any = None) -> dist.Normal:
        return dist.Normal(self.loc, self.scale).expand(batch_shape)

    def rsample(self, sample_shape: Any = ()) -> Tensor:
        noise = self.loc.new_empty(self._extended_shape(sample_shape)).normal_()
        self._standard = noise * noise * -0.5 - 0.9189385332046727  # log sqrt(2 pi)
        self._draw = torch.addcmul(self.loc, self.scale, noise)
        return self._draw

    def log_prob(self, value: Tensor) -> Tensor:
        return self._standard - self._log_scale if value is self._draw else super().log_prob(value)


class PointEstimate(ColumnGuide):
    """One non-negative value for every weight. With a Laplace prior, this is SPoSE."""

    def __init__(self, model: ViceModel) -> None:
        super().__init__(model)
        if len(set(self.prior_sites) - {"positions"}) > 1:
            raise InputError(
                "A point estimate of a hierarchical prior, such as the feature prior, collapses: "
                "the density grows without bound as a scale shrinks. Use the mean-field guide."
            )
        # Some densities on positive numbers are not finite at zero itself.
        self.floor = NEARLY_ZERO if self.is_restricted else 0.0
        if self.weights_site in self.sites:
            self.loc.data.abs_()

    def median(self) -> dict[str, Tensor]:
        values = super().median()
        if self.weights_site in values:
            values[self.weights_site] = self.loc.clamp(min=self.floor)
        return values

    def constrain(self) -> None:
        if self.weights_site in self.sites:
            self.loc.data.clamp_(min=self.floor)

    def forward(self, *model_args: Any, **model_kwargs: Any) -> None:
        for name, site in self.sites.items():
            loc = self._register(f"{name}.loc", self.locs[name])
            if name == self.weights_site:
                # At zero the ReLU has no gradient, so a weight that touched it could never return.
                value = loc.detach().clamp(min=NEARLY_ZERO) + (loc - loc.detach())
            else:
                value = site.constrained(loc)
            pyro.sample(name, dist.Delta(value, event_dim=value.ndim))
