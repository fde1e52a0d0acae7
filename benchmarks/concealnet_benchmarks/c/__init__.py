"""The generated C library beside Opus deep PLC: time for a lost packet, size and memory."""
