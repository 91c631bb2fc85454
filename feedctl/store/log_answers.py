"""What the farmer has said about each kind of log, by its header."""

import json
from pathlib import Path

from feedctl.store.files import make_state_dir, write_durably

ANSWERS_FILE = "log-answers.json"


def load_answers(state_dir: Path) -> dict[str, dict[str, str]]:
    """Loads the stored answers. If the file is lost or damaged, the questions are simply asked again."""
    try:
        return {
            header: dict(said) for header, said in json.loads((state_dir / ANSWERS_FILE).read_bytes()).items()
        }
    except (FileNotFoundError, ValueError, TypeError, AttributeError):
        return {}


def save_answers(state_dir: Path, header: str, answers: dict[str, str]) -> None:
    make_state_dir(state_dir)
    text = json.dumps(load_answers(state_dir) | {header: answers}, indent=1)
    write_durably(state_dir / ANSWERS_FILE, text, 0o666)
