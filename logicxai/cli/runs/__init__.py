"""A run of `explain`: what is asked of each row, and the output, which can be resumed."""
