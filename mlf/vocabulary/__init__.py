"""Vocabulary files and training labels to a label space.

The config reads `options` at every start, so the rest is imported from its own modules.
"""
