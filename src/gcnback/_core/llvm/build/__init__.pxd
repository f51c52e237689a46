"""Checks LLVM's types and instructions, and builds their nodes."""
