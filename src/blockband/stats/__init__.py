"""Formulas on moments."""
