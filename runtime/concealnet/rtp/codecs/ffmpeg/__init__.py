"""The codecs that FFmpeg decodes, through PyAV, which is imported at their first use."""
