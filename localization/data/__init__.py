"""The data model: plans, datasets and quality reports."""
