"""Lets ``python -m feedbook`` stand in for the ``feedbook`` command."""

from feedbook.cli import main

main()
