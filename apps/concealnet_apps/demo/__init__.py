"""A page on which to hear one clip with and without concealment."""
