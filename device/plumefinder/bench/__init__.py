"""The trials and timings behind the published figures."""
