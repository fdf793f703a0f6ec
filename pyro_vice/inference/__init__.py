"""Stochastic variational inference, from a random start to a pruned posterior; and NUTS."""
