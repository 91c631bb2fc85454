"""The names under `feedctl/<unit>/`."""

ROOT = "feedctl"
AVAILABILITY, ONLINE, OFFLINE = "availability", "online", "offline"
BOARD_STATE = "board"
BOARD_STATE_S = 60.0  # it is sent this often, so that its age tells a silent board


def topic_of(unit: str, *levels: str) -> str:
    return "/".join((ROOT, unit, *levels))
