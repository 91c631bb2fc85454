"""The page's files as one document, since each further request costs a round trip on poor Wi-Fi."""

import base64
import hashlib
import re
from dataclasses import dataclass
from functools import cache
from importlib import resources
from string import Template

# Each comes after those that it imports. They share one scope, so no two may declare the same name.
SCRIPTS = ("dom.js", "words.js", "board.js", "chart.js", "views.js", "chores.js", "app.js")


@dataclass(frozen=True)
class Document:
    html: bytes
    etag: str
    policy: str  # lets this script and this style run, and no other


def _digest(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def _static(name: str) -> str:
    return (resources.files("feedctl.remote.page") / "static" / name).read_text("utf-8")


@cache
def document() -> Document:
    script = re.sub(r"(?m)^import .*\n", "", "".join(map(_static, SCRIPTS)))
    style, icon = _static("page.css"), base64.b64encode(_static("icon.svg").encode()).decode()
    html = Template(_static("index.html")).substitute(script=script, style=style, icon=icon)
    policy = f"script-src 'sha256-{_digest(script)}'; style-src 'sha256-{_digest(style)}'"
    return Document(html.encode(), f'"{_digest(html)}"', policy)
