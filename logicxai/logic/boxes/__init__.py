"""The white box and the black box: a formula goes in, and an answer with its witness comes out."""
