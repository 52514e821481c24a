"""Types, validation, memory, warnings, norms of vectors, and the rule on rounding."""
