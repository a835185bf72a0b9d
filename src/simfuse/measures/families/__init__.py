"""Formulas that several catalog entries share, or that one needs for itself."""
