from contextlib import closing

import pytest

from tests.support.mesh import LockstepMesh, World


@pytest.fixture
def mesh(tmp_path):
    with closing(LockstepMesh(World(tmp_path))) as lockstep_mesh:
        yield lockstep_mesh
