"""Do people's choices follow a property of the items? See docs/hypotheses.md."""
