"""Survey files in, reports out."""
