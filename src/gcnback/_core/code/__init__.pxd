"""Machine code on physical registers, from allocated MIR to the object file."""
