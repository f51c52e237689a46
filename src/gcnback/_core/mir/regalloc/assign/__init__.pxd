"""Gives each value its registers."""
