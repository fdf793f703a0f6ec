"""Stage 1: any source becomes a `Table` of text cells."""
