"""The stream's signal processing, as pure functions against `Ops`. numpy runs them, and the C exporter compiles them.

Audio is [batch, samples], as floats on the int16 scale, which spares the commonest sample type a conversion.
"""
