"""Sparse, interpretable concept embeddings from triplet judgments."""
