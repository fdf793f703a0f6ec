"""One fit: SVI finds the dimensions, a Langevin chain samples the full model, and NUTS checks."""
