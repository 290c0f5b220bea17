"""Runs the Python in a user's own Markdown, MyST and reStructuredText files.

`parsing` finds the blocks with Sybil's parsers, and `evaluating` runs them in the host process,
where those of one file share their names. Each block is one test.
"""
