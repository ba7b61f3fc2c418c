"""Each formula once, as a pure kernel."""
