"""Tree ensembles, by compiled branch and bound."""
