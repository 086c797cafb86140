"""Reading columns from files."""
