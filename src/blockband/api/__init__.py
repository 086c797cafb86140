"""The public functions: check the arguments, choose a source and a rule, wrap the result."""
