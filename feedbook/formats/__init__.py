"""Reads rows from files and writes them. It knows nothing of keys, versions or batches."""
