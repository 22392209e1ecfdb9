"""A threshold network or a tree ensemble, opened up as a causal model."""
