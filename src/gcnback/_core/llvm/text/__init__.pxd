"""Parses the text of LLVM IR."""
