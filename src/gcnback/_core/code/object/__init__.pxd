"""Writes the object file and the listing."""
