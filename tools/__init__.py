"""What builds gcnback. None of it is in the wheel."""
