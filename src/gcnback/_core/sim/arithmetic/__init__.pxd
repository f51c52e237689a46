"""What the ALUs compute."""
