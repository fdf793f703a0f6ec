"""Fast paths: the compiled kernel and the recorded step. Everything runs without them."""
