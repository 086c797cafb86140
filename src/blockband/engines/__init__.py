"""The driver, and the ways that its passes are mapped over chunks."""
