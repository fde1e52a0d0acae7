"""What ConcealNet is compared with: simple baselines, and other concealers through their shared libraries."""
