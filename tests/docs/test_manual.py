"""The manual against the product: its links lead somewhere, and what it tells people to type is taken."""

import re
import shlex
import tomllib
from pathlib import Path

import pytest
from typer.main import get_command

from feedctl.cli import build_app
from feedctl.config import Config
from feedctl.config.fields import Section
from feedctl.control.alarms import AlarmKind

ROOT = Path(__file__).parents[2]
PAGES = {path: path.read_text("utf-8") for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])}
FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FEEDCTL = get_command(build_app(""))

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return [text for kind, text in FENCE.findall(PAGES[page]) if kind == language]


def prose(page):
    return FENCE.sub("", PAGES[page])


def spans(page):
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose(page))]


def anchors(page):
    titles = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def commands(lines):
    """The command that each line names, and the words after it."""
    for line in lines:
        if typed := re.match(r"(?:sudo |\.venv/bin/|.* -m )?feedctl (.+)", line):
            command, words = FEEDCTL, shlex.split(typed[1], comments=True)
            while words and hasattr(command, "commands") and not words[0].startswith("-"):
                assert words[0] in command.commands, line
                command = command.commands[words.pop(0)]
            yield command, [word for word in words if word != "…"]


def merged(base, extra):
    if not (isinstance(base, dict) and isinstance(extra, dict)):
        return extra
    return base | {key: merged(base.get(key), value) for key, value in extra.items()}


@each_page
def test_every_link_and_anchor_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = (page.parent / file).resolve() if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


@each_page
def test_every_script_and_test_that_is_named_exists(page):
    for path in re.findall(r"(?<![\w/])(?:benchmarks|deploy|tests)/[\w/.-]*[\w/]", PAGES[page]):
        assert (ROOT / path).exists(), path


@each_page
def test_every_command_in_a_block_parses_and_every_option_in_the_text_exists(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    for command, words in commands(lines):
        command.make_context(command.name, words)
    for command, words in commands(spans(page)):
        known = {name for each in command.params for name in (*each.opts, *each.secondary_opts)}
        assert {word for word in words if word.startswith("--")} <= {*known, "--help"}, (command.name, words)


@each_page
def test_every_config_block_can_be_added_to_the_example(page):
    example = tomllib.loads((ROOT / "deploy" / "feedctl.example.toml").read_text("utf-8"))
    for block in map(tomllib.loads, blocks(page, "toml")):
        usual = example["tanks"]["t1"]
        tanks = {name: merged(usual, tank) for name, tank in block.get("tanks", {"t1": {}}).items()}
        for tank in tanks.values():
            if "feed" in tank:
                del tank["pellet_mm"]
        assert Config.model_validate(merged(example, block) | {"tanks": tanks}).tanks


def test_the_manual_names_every_command_config_key_and_alarm():
    def keys(section):
        own = set(section.model_fields) if section.__module__.startswith("feedctl.config") else set()
        return own.union(*map(keys, section.__subclasses__()))

    code = [text for page in PAGES for text in spans(page) + blocks(page, "sh") + blocks(page, "toml")]
    named = set(re.findall(r"[\w-]+", " ".join(code)))
    assert {*FEEDCTL.commands, *keys(Section), *AlarmKind} - named == set()
