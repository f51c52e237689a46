"""Builds the body of a function: one `build_` function checks and lowers each instruction.

The operations of constant expressions are built by the same functions.
"""
