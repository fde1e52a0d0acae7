"""The operations that cells are written against, model folders, and the backends that run them."""
