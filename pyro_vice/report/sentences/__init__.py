"""The results of analyses in words, for a paper. A run stores these, so none needs Matplotlib."""
