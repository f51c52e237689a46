"""The arena, its containers, bit tricks and errors. Nothing here knows of GPUs."""
