"""Expands MIR's copies and pseudo-instructions into machine code."""
