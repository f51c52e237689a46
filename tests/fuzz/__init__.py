"""Coverage-guided fuzzing of all that reads users' bytes. docs/contributing/testing.md shows its use."""
