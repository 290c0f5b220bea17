"""Runs suites of benchmarks, each case on a cluster of its own, and compares their results."""
