"""Coverage-guided fuzzing of all that reads users' bytes. docs/testing.md shows its use."""
