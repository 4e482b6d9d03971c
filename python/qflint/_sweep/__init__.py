"""`qflint sweep`: a hyperparameter search with Optuna."""
