"""The stages, and the only code that knows Ray, MLflow and DVC."""
