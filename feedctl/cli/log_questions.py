"""Asks a person at a terminal what a log leaves in doubt, and remembers the answers for its header."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from feedctl.analysis.logs.names import meaning_of
from feedctl.analysis.options import Asker, Doubt, Heading, Role
from feedctl.analysis.table import key, listing
from feedctl.cli.log_options import USES
from feedctl.cli.prompts import question, say
from feedctl.control.quantities import Quantity
from feedctl.store.log_answers import load_answers, save_answers


class Questions(Asker):
    """A remembered answer is used only if the same question comes up again, so it never overrides the file."""

    def __init__(self, state_dir: Path, ask_again: bool = False) -> None:
        self._state_dir = state_dir
        self._ask_again = ask_again
        self._at_terminal = sys.stdin.isatty() and sys.stderr.isatty()
        self._header = ""
        self._answers: dict[str, str] = {}  # by the question
        self._changed = False

    def name_columns(self, headings: Sequence[Heading]) -> Mapping[str, Quantity | Role]:
        self._header = ",".join(sorted(key(heading.name) for heading in headings))
        self._answers = {} if self._ask_again else load_answers(self._state_dir).get(self._header, {})
        self._changed = self._ask_again
        unknown = {f"column {key(heading.name)}": heading for heading in headings if heading.use is None}
        named = {
            h.name: USES[use] for about, h in unknown.items() if (use := self._answers.get(about)) in USES
        }
        if not self._at_terminal:
            return named
        _show(headings, named)
        for about, heading in unknown.items():
            if heading.name not in named:
                words = f"What does {listing([heading.name])} hold? Type ? for the choices"
                named[heading.name] = question(words, _use, Role.IGNORE)
                self._answers[about], self._changed = named[heading.name], True
        return named

    def answer(self, doubt: Doubt) -> str | None:
        if (known := self._answers.get(doubt.question)) and known in doubt.choices:
            if self._at_terminal:
                say(f"{doubt.question} {listing([known])}, as you said before (--ask-again to change it).")
            return known
        if not self._at_terminal:
            return None
        say(doubt.cause)
        chosen = question(
            f"{doubt.question} ({listing(list(doubt.choices), 30)})", lambda t: _choice(t, doubt)
        )
        if doubt.lasting:
            self._answers[doubt.question], self._changed = chosen, True
        return chosen

    def remember(self) -> None:
        """Call once the log is stored: answers that led to a refusal may be wrong."""
        if self._changed:
            save_answers(self._state_dir, self._header, self._answers)


def _show(headings: Sequence[Heading], remembered: Mapping[str, Quantity | Role]) -> None:
    rows = [("Column", "First cell", "Read as")]
    for heading in headings:
        use = heading.use or remembered.get(heading.name)
        words = "not known" if use is None else "not read" if use is Role.IGNORE else str(use)
        words += f", given in {heading.unit}" if heading.unit else ""
        words += ", as you said before" if heading.name in remembered else ""
        rows.append((listing([heading.name])[:44], listing([heading.example])[:24], words))
    name_width, cell_width = (max(len(row[index]) for row in rows) for index in (0, 1))
    for name, cell, words in rows:
        say(f"  {name:{name_width}}  {cell:{cell_width}}  {words}")


def _use(text: str) -> Quantity | Role:
    """Takes the names that a header may have too, such as `oxygen`."""
    if use := USES.get(text.lower()):
        return use
    if meaning := meaning_of(text):
        return meaning.quantity
    raise ValueError(f"Type one of: {', '.join(USES)}.")


def _choice(text: str, doubt: Doubt) -> str:
    """Accepts a choice, or any part of one that matches no other."""
    typed = key(text)
    exact = [choice for choice in doubt.choices if choice == text] or [
        choice for choice in doubt.choices if key(choice) == typed
    ]
    matches = exact[:1] or [choice for choice in doubt.choices if typed and typed in key(choice)]
    if len(matches) != 1:
        raise ValueError("Type one of those in brackets.")
    return matches[0]
