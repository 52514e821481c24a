"""Linear algebra: normal equations, rank, and accurate products."""
