"""Writes a model and the stream around it as a C library. This needs numpy alone.

source/ is the hand-written C: kernels and schedulers. `concealer`, `interpolation` and `emotion` list the routines that
the schedulers call, compiler/ generates them, and `library` puts the files together.
"""
