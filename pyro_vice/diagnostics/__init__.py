"""Model criticism, and the bridge to ArviZ, which no other part imports."""

from pyro_vice.diagnostics.checks import Check
from pyro_vice.diagnostics.conversion import to_arviz, to_netcdf
from pyro_vice.diagnostics.sampling import sample_nuts
from pyro_vice.diagnostics.verdict import Diagnosis, diagnose

__all__ = ["Check", "Diagnosis", "diagnose", "sample_nuts", "to_arviz", "to_netcdf"]
