"""Divides examples into training, validation and held-out parts without dividing a group."""

import warnings
from dataclasses import dataclass

import numpy as np

from feedctl.errors import BadValueError
from feedctl_export.examples import Array, Examples

PARTS = ("train", "validation", "test")
SPELLINGS = {part: part for part in PARTS} | {
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "testing": "test",
}
VALIDATION_SHARE = 0.125  # of what is not held out


@dataclass(frozen=True)
class Split:
    train: Array
    validation: Array  # stops the training; never scored
    test: Array


def hold_out(examples: Examples, share: float, seed: int) -> Split:
    """The data's own split if it has one, else `share` of it held out by group."""
    if examples.parts is None:
        return _with_validation(examples, _deal(examples, round(1 / share), seed, least=3)[0], seed)
    train, validation, test = (np.flatnonzero(examples.parts == part) for part in PARTS)
    if not (len(train) and len(test)):
        raise BadValueError("The data's own split needs examples in both `train` and `test`.")
    return Split(train, validation, test) if len(validation) else _with_validation(examples, test, seed)


def k_fold(examples: Examples, folds: int, seed: int) -> list[Split]:
    """Splits that between them hold out every group once."""
    return [_with_validation(examples, test, seed) for test in _deal(examples, folds, seed, max(folds, 3))]


def shuffled(examples: Examples, share: float, seed: int) -> Split:
    """The papers' split. It puts neighbouring examples on both sides, and so flatters a model."""
    rows = np.random.default_rng(seed).permutation(len(examples))
    held = max(1, round(share * len(rows)))
    checked = held + max(1, round(VALIDATION_SHARE * (len(rows) - held)))
    return Split(rows[checked:], rows[held:checked], rows[:held])


def _with_validation(examples: Examples, test: Array, seed: int) -> Split:
    rest = np.setdiff1d(np.arange(len(examples)), test)
    slim = Examples({}, examples.targets[rest], examples.groups[rest], "", False, examples.labels)
    validation = rest[_deal(slim, round(1 / VALIDATION_SHARE), seed, least=2)[0]]
    return Split(np.setdiff1d(rest, validation), validation, test)


def _deal(examples: Examples, hands: int, seed: int, least: int) -> list[Array]:
    """Up to `hands` sets of rows, each made of whole groups and with the labels in proportion."""
    names, groups = np.unique(examples.groups, return_inverse=True)
    if len(names) < least:
        raise BadValueError(
            f"The data has {len(names)} group(s) (tanks, days, meals or recordings) and this split needs "
            f"{least}, since no group may be both trained and scored on. Add data, or use finer groups."
        )
    hands = min(hands, len(names))
    if examples.labels and np.bincount(examples.targets).max() >= hands:
        from sklearn.model_selection import StratifiedGroupKFold

        with warnings.catch_warnings(action="ignore"):  # that a rare label cannot be in every hand
            dealer = StratifiedGroupKFold(hands, shuffle=True, random_state=seed)
            dealt = [rows for _, rows in dealer.split(groups, examples.targets, groups)]
        if all(len(rows) for rows in dealt):
            return dealt
    hand = np.random.default_rng(seed).permutation(len(names))[groups] % hands
    return [np.flatnonzero(hand == each) for each in range(hands)]
