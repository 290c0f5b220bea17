"""Thin adapters to Torch, Transformers and Ray Train. Each module alone imports its library."""
