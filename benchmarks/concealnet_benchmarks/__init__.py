"""Benchmarks, a folder for each. They share `harness`, and compare with `peers`."""
