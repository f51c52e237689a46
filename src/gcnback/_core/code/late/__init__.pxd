"""Optimizations of machine code."""
