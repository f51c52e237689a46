"""The list of passes, and the loop that takes a job through it."""
