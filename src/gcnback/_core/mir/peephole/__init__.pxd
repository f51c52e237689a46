"""Local rewrites of MIR."""
