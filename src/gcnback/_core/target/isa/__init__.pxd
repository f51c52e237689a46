"""Instructions: their tables, their operands, and their encoding."""
