"""A module for each kind of response, with its distribution, its simulator and its scores.

Reading a file or a run must not wait for torch, so these modules import it where it is used.
"""
