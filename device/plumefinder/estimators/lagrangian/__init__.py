"""Myrick and Baker (2011): a source located from odour hits and the wind that brought them."""
