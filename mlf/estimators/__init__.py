"""The scikit-learn face of the training pipeline."""
