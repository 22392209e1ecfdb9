"""Searches that write down their proof, in the form that the checker reads."""
