"""LLVM IR, from its text to a SelectionDAG for each function."""
