"""Drawing traces on an Axes. Nothing is computed here, and no global setting is touched."""
