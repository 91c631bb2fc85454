from contextlib import closing

import pytest

from deploy.rig import BOOT_S, Rig, build


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    return build(tmp_path_factory.mktemp("firmware"))


@pytest.fixture
def rig(built):
    with closing(Rig(built)) as rig:
        rig.wait(BOOT_S)
        yield rig
