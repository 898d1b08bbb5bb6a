"""The trained model: scoring, saving, loading. It needs NumPy and SciPy alone, to start fast."""
