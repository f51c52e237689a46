"""MIR: machine instructions on SSA values. Its folders hold the passes."""
