"""Results as files and as pickles. docs/storage.md defines the format."""
