"""Searches for a recipe's hyperparameters."""
