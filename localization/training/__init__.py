"""The training pipeline and model evaluation."""
