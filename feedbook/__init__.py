"""The handbook for feeding models with Ray Data, and a small library for what Ray Data lacks."""
