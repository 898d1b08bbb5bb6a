"""Multi-label text classification that maximises F1."""

__version__ = "0.1.0"
