"""Parquet files: their footers, whole row groups, and runs of rows within large groups."""
