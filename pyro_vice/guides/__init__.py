"""Guides: the families of distributions that approximate the posterior."""

from pyro_vice.guides.columns import MeanFieldNormal, PointEstimate

__all__ = ["MeanFieldNormal", "PointEstimate"]
