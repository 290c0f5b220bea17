"""Runs the examples and the library's tests on several releases of Ray, and shows the outcome."""
