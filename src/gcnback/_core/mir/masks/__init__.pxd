"""Lowers divergent control flow to exec masks."""
