"""Adds what the hardware needs and does not interlock: waits, and cures for hazards."""
