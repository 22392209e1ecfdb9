"""What modal formulas speak of, and the circuits that they become."""
