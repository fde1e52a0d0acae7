"""Reads and writes audio, tables, captures and corpora, and simulates what a call does to speech."""
