"""The page's files as one document for each language, since each further request costs a round trip on poor Wi-Fi."""

import base64
import gzip
import hashlib
import json
import posixpath
import re
import tomllib
from dataclasses import dataclass
from functools import cache
from importlib import resources
from string import Template

FILES = resources.files("feedctl.remote.page")
STYLES = ("page", "tanks", "charts", "dock")
SOURCE_LANGUAGE = "en"
CATALOGUES = ("page", "daemon")

_IMPORT = re.compile(r'^import (\{[^}]*\}) from "(.+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async )?(?:const|function|class) (\w+))", re.MULTILINE)


@dataclass(frozen=True)
class Document:
    html: bytes
    gzipped: bytes
    etag: str
    policy: str  # lets this script and this style run, and no other


@cache
def languages() -> frozenset[str]:
    return frozenset(folder.name for folder in (FILES / "languages").iterdir())


def language_for(accept_language: str) -> str:
    """The first of the browser's languages that has a folder, by its whole tag or its first part."""
    for wish in accept_language.lower().split(","):
        tag = wish.partition(";")[0].strip()
        for name in tag, tag.partition("-")[0]:
            if name in languages():
                return name
    return SOURCE_LANGUAGE


def catalogue(language: str, name: str) -> dict[str, str]:
    file = FILES / "languages" / language / f"{name}.toml"
    return tomllib.loads(file.read_text("utf-8")) if file.is_file() else {}


@cache
def document(language: str) -> Document:
    modules: dict[str, str] = {}
    _gather("app.js", modules)
    script = "const modules = {};\n" + "".join(modules.values())
    style = "".join(_static(f"style/{name}.css") for name in STYLES)
    words = json.dumps({name: catalogue(language, name) for name in CATALOGUES}, ensure_ascii=False)
    html = Template(_static("index.html")).substitute(
        script=script,
        style=style,
        icon=base64.b64encode(_static("icon.svg").encode()).decode(),
        language=language,
        catalogue=words.replace("<", r"\u003c"),
    )
    policy = f"script-src 'sha256-{_digest(script)}'; style-src 'sha256-{_digest(style)}'"
    return Document(html.encode(), gzip.compress(html.encode()), f'"{_digest(html)}"', policy)


def _gather(path: str, modules: dict[str, str]) -> None:
    """Adds a module after those that it imports, in a block of its own. Only named imports and exports work."""

    def imported(line: re.Match[str]) -> str:
        other = posixpath.normpath(posixpath.join(posixpath.dirname(path), line[2]))
        if other not in modules:
            _gather(other, modules)
        return f'const {line[1]} = modules["{other}"];'

    source = _IMPORT.sub(imported, _static(path))
    exports = ", ".join(name for _, name in _EXPORT.findall(source))
    body = _EXPORT.sub(r"\1", source)
    modules[path] = f'{{\n{body}modules["{path}"] = {{ {exports} }};\n}}\n'


def _digest(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def _static(name: str) -> str:
    return (FILES / "static" / name).read_text("utf-8")
