"""The data that every other folder speaks in."""
