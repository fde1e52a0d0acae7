"""Collections of recordings, with their speakers, splits and ratings."""
