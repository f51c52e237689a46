"""DWARF 5 that names the source line of each instruction, and the calls that were inlined."""
