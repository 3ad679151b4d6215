"""Racing hyperparameters over cross-validation folds."""
