"""Receives a call from the network, and plays or records it as it comes."""
