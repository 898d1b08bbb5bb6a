"""Streams, folders and archives, held to the limits."""
