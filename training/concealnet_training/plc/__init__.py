"""The concealers' objectives, and the examples that they learn from."""
