"""Each device's protocol, apart from the wire that carries it."""
