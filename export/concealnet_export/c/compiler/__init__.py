"""Turns functions that are written against `Ops` into C.

`tracing` records what a function does to its arrays. `lowering` turns that into a `function` of statements, with
`expressions` for the loops and `kernels` for the rest. `memory` packs their buffers, and `tables` their constants.
"""
