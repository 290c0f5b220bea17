"""The index from each public call of Ray Data to the examples that make it."""
