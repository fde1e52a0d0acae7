"""Writes a model and the stream around it as a C library. This needs numpy alone.

`tracing` records what a function does to its arrays. `lowering` turns that into statements, with `expressions` for the
loops and `kernels` for the rest, and `memory` packs their buffers. `routines` lists the functions that the hand-written
schedulers in source/ call, and `library` puts the files together.
"""
