"""What a module holds beside its code, and what outlives each function's IR."""
