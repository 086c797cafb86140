"""Where rows are: in memory, in chunks, in files or on Dask. No source knows what a job does."""
