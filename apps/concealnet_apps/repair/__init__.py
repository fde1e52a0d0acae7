"""Repairs audio files, captures and folders of them, and reports what it synthesized."""
