"""Rows on a GPU. The device finds the values at given ranks, and sums rows between given cuts."""
