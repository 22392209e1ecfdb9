"""A labelled sample: its rows, what they can argue for, and a tree that reproduces them."""
