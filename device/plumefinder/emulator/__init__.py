"""Simulated worlds, and searches run in them."""
