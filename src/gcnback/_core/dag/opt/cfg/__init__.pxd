"""Passes that remove branches and blocks."""
