"""What every other part shares: the states, the table of blocks, axes, options and errors."""
