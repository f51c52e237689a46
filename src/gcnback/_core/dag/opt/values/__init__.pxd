"""Passes that learn about values from the conditions around them."""
