"""The time that the loops of finished machine code take. No compile runs this."""
