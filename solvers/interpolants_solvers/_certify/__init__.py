"""Judging answers: bounds by duality, products with their rounding, witnesses and proofs."""
