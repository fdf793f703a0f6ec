"""Files, in three stages that run one way: a table, the roles of its columns, judgments."""
