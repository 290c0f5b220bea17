"""Finds, runs, checks and publishes the guide's examples."""
