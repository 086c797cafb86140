"""From arrays, dataframes and files to checked columns."""
