"""What a module shares with others: those of the same compile, and those that a linker adds."""
