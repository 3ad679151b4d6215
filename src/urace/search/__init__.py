"""Hyperparameter search: settings race over cross-validation folds."""
