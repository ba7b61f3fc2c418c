"""The instrument: one asyncio loop from sensor bytes to needle and alarm."""
