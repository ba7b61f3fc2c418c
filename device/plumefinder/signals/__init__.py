"""Signal processing: odour hits from antenna voltages or ppm, and the wind's statistics."""
