"""The simulator. It shares only the instruction tables with the compiler."""
