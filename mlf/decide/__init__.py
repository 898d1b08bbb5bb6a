"""Probabilities to label sets: fitting the decision rules."""
