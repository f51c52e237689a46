"""Loads, stores, atomics and images."""
