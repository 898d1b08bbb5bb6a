"""From a config to a run: options, folds, the training pipeline, evaluation and records."""
