"""The public functions: check the arguments, choose an engine, wrap the result."""
