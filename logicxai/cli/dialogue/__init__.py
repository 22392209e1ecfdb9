"""The conversation of `ask`."""
