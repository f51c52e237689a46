"""Coverage-guided fuzzing of all that reads users' bytes. The manual shows its use."""
