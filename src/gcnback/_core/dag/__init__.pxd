"""The SelectionDAG. Its folders hold the analyses and the passes."""
