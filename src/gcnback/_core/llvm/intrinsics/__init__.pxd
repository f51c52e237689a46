"""Lowers the calls of intrinsics, as the tables say."""
