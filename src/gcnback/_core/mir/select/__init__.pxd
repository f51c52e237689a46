"""Instruction selection, from a legal DAG to MIR."""
