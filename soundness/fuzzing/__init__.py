"""Damaged input for each of our parsers. It must work or be refused, within caps on time and memory."""

import os

os.environ["OMP_NUM_THREADS"] = "1"  # OpenMP's threads do not survive a fork
