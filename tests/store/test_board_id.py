"""The file that tells this board's tanks from another's."""

import re

import pytest

from feedctl.store.recordings import BOARD_FILE, tank_key


@pytest.mark.parametrize("damage", [b"", bytes(6), b"\xff\xfe/../x", 5000 * b"a"], ids=len)
def test_a_damaged_board_id_is_replaced_once(tmp_path, damage):
    (tmp_path / BOARD_FILE).write_bytes(damage)
    key = tank_key(tmp_path, "t1")
    assert re.fullmatch("t1-[0-9a-f]{6}", key)
    assert tank_key(tmp_path, "t1") == key
