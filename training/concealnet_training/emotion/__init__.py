"""Trains emotion models, and fits personal profiles."""
