"""What callers meet: one file a problem, the prepared system, paths and the forgiving fit."""
