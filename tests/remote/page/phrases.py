"""Finds what the page and the daemon can say, as the keys of the page's catalogues.

Run it to list what a language lacks: `python tests/remote/page/phrases.py zh`.
"""

import ast
import json
import re
import sys
from pathlib import Path

import feedctl
from feedctl.control.alarms import AlarmKind
from feedctl.control.ration.species import SPECIES
from feedctl.remote.page.document import catalogue

SOURCE = Path(feedctl.__file__).parent
# The code whose words reach the page, less what only the board's own commands and the log use.
SPEAKS = (
    *("control", "service", "meal.py", "remote/page", "store/entries.py"),
    *(f"devices/{name}.py" for name in ("bus", "port", "modbus", "camera", "microphone", "stream")),
    *(f"config/{name}.py" for name in ("tank", "fields", "meals", "settings", "typed", "capture")),
    *("analysis/feed_sheet.py", "remote/webhook.py"),
)
SILENT = (
    *(f"service/commands/{name}.py" for name in ("checks", "commission", "models")),
    *("service/models/install.py", "service/host.py", "control/capacity.py", "control/findings.py"),
    *("remote/page/document.py", "remote/page/server.py", "control/policy/tuning.py"),
)
NOT_SPOKEN = re.compile(r"(self\._)?log\.\w+|re\.\w+|RuntimeError|TypeError|.*\.(select|query)|read_ledger")
IS_CODE = re.compile(
    r"SELECT|\bAND\b|\bIS N|\bIN \(|= \?|\\[dsbw\d]|'(self|none|unsafe)|\||\0|^(Bearer|Basic|Accept-)|^{} (trust|file)$"
)


def page_phrases():
    scripts = "".join(path.read_text() for path in (SOURCE / "remote/page/static").rglob("*.js"))
    return dict.fromkeys(json.loads(text) for text in re.findall(r'\bt\(("(?:[^"\\]|\\.)*")', scripts))


def daemon_phrases():
    files = [path for name in SPEAKS for path in sorted((SOURCE / name).rglob("*.py")) or [SOURCE / name]]
    texts = [
        text
        for path in files
        if str(path.relative_to(SOURCE)) not in SILENT
        for text in _texts(ast.parse(path.read_text()))
        if not IS_CODE.search(text)
    ]
    clauses = (_bare(one) for text in texts for one in re.split(r"(?<=[.?;])\s+", text))
    worded = [one for one in clauses if " " in one and re.search(r"(?<![\w.-])[A-Za-z]{3,}\b", one)]
    return dict.fromkeys([*worded, *(kind.replace("_", " ") for kind in AlarmKind), *SPECIES])


def _texts(node):
    """Each string, with {} for what is filled in. Docstrings and the log's words are left out."""
    if isinstance(node, ast.Assert) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
        return
    if isinstance(node, ast.Call) and NOT_SPOKEN.fullmatch(ast.unparse(node.func)):
        return
    if (
        isinstance(node, ast.ClassDef)
        and "StrEnum" in map(ast.unparse, node.bases)
        and node.name != "Finding"
    ):
        for method in node.body:
            yield from _texts(method) if isinstance(method, ast.FunctionDef) else ()
    elif isinstance(node, ast.JoinedStr):
        yield "".join(part.value if isinstance(part, ast.Constant) else "{}" for part in node.values)
        for part in node.values:
            yield from _texts(part.value) if isinstance(part, ast.FormattedValue) else ()
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield re.sub(r"\{\w+(:[^}]*)?\}|TANK", "{}", node.value)
    else:
        for child in ast.iter_child_nodes(node):
            yield from _texts(child)


def _bare(clause):
    """Without its last mark, and without the whole sentences that are filled in before or after it."""
    return re.sub(r"^(\{\})+ ?(?=[A-Z][a-z])|\.\{\}( \{\})*$|^\{\}$", "", clause).lstrip(",: ").rstrip(".?; ")


def missing(language):
    page, daemon = catalogue(language, "page"), {key.lower() for key in catalogue(language, "daemon")}
    return [("page", key) for key in page_phrases() if key not in page] + [
        ("daemon", key) for key in daemon_phrases() if key.lower() not in daemon
    ]


if __name__ == "__main__":
    for name, key in missing(sys.argv[1]):
        print(f'{name}.toml: {json.dumps(key, ensure_ascii=False)} = ""')
