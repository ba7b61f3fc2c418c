"""The command post: a team's readings, stored and shown in a browser."""
