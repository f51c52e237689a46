"""What the processors are: features, instructions, assembly syntax and the ABI."""
