"""What makes an effect hold at a state: causes, responsibility, explanations and evidence."""
