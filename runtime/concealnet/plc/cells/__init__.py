"""One module for each network. Each has `build(**config) -> Cell`."""
