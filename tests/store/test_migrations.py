"""Migrations that change what is stored, and not only its tables."""

import json
import sqlite3

from feedctl.store import ledger
from feedctl.store.saved_state import SavedTank


def test_a_profile_with_fewer_traits_is_learned_again_and_the_rest_of_the_tank_is_kept():
    sources = {"vibration": {"traits": {"gain": 300}, "spread": [[0.1] * 11] * 11}}
    tank = {"paused": True, "profile": {"usual_share": 0.7, "lean": 0.25, "sources": sources}}
    db, scripts = sqlite3.connect(":memory:"), ledger._migrations()
    db.executescript("".join(scripts[:8]))
    db.executemany("INSERT INTO memos VALUES (?, ?)", [("t1", json.dumps(tank)), ("_other", "not JSON")])
    db.executescript(scripts[8])
    rows = dict(db.execute("SELECT id, text FROM memos"))
    saved = SavedTank.model_validate_json(rows["t1"])
    assert (saved.paused, saved.profile.usual_share, saved.profile.lean) == (True, 0.7, 0.25)
    assert (saved.profile.sources, rows["_other"]) == ({}, "not JSON")
