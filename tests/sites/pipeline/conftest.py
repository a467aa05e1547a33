from dataclasses import replace

import pytest

from localization.site_folder import write_site
from tests.sites.sensing import (
    get_simulator,
    site,  # noqa: F401
)


@pytest.fixture(scope="session")
def site_directory(tmp_path_factory):
    dataset = get_simulator().labelled_walk(12)
    walk = replace(dataset, recordings=dataset.recordings[:1], labels=dataset.labels[:-1])
    write_site(walk, path := tmp_path_factory.mktemp("site"))
    return path
