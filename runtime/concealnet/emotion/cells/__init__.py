"""One module for each emotion network, with `build(**config) -> Cell`, and the layers that they share."""
