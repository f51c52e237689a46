"""Brings register demand within the limits."""
