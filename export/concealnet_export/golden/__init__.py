"""Golden vectors: what the float model made of a few inputs at export, for checking any backend or port later."""
