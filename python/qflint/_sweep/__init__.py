"""`qflint sweep`: a search for good settings, on Optuna."""
