from .coverage import Coverage, get_coverage
from .datasets import (
    build_check_dataset,
    build_export_datasets,
    build_training_dataset,
    import_session,
    require_training_sessions,
    save_multi_person_intervals,
)

__all__ = [
    "Coverage",
    "build_check_dataset",
    "build_export_datasets",
    "build_training_dataset",
    "get_coverage",
    "import_session",
    "require_training_sessions",
    "save_multi_person_intervals",
]
