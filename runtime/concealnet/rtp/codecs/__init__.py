"""How payloads become samples. `concealnet.rtp` exports the public names."""
