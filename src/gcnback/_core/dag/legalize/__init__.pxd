"""Expands the nodes that the processor has no instruction for."""
