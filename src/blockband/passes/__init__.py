"""The driver, and the passes over the rows that it and the rules are made of."""
