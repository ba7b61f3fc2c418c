"""The default estimator: a particle filter over an intermittent plume."""
