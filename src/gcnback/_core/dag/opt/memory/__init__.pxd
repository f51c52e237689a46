"""Passes on addresses, loads and stores."""
