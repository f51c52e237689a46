"""Register allocation on SSA form: first spilling, then assignment."""
