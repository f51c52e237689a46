"""Instructions as text, in the syntax of llvm-mc."""
