"""Interprocedural passes, which see the whole module."""
