"""Stage 2: the header and the options give the columns of a table their `Roles`."""
