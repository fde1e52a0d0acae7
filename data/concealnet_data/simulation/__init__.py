"""Simulated packet loss, rooms, noise, microphones and telephone lines."""
