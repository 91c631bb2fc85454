"""test_guard.py must take every branch of the guard, and must fail on each small change to it."""

import ast
import copy
from pathlib import Path
from unittest.mock import patch

import coverage
import pytest

from control import test_guard
from feedctl.control import guard

SOURCE = Path(guard.__file__).read_text("utf-8")
ORDERINGS = [ast.Lt, ast.LtE, ast.Gt, ast.GtE]
OPERATORS = {
    **{one: [other for other in ORDERINGS if other is not one] for one in ORDERINGS},
    ast.Eq: [ast.NotEq, ast.LtE, ast.GtE],
    ast.Is: [ast.IsNot],
    ast.IsNot: [ast.Is],
    ast.NotIn: [ast.In],
    ast.Add: [ast.Sub],
    ast.Sub: [ast.Add],
    ast.Mult: [ast.Div],
    ast.Div: [ast.Mult],
    ast.FloorDiv: [ast.Div],
    ast.And: [ast.Or],
    ast.Or: [ast.And],
}
NAMES = {"min": "max", "max": "min", "run_s": "wall_s", "grams": "cap_g", "meal_cap_g": "ration_g"}
# The changes that no test can notice, and why.
EQUIVALENT = {
    "asked_g_s > 0 -> asked_g_s >= 0": "the least of 0 and two larger rates is 0 as well",
    "left_g > 0 -> left_g >= 0": "likewise",
}


def changed(node, **fields):
    return ast.copy_location(type(node)(**dict(ast.iter_fields(node)) | fields), node)


def changes(node):
    match node:
        case ast.Compare(ops=[operator]):
            yield from (changed(node, ops=[other()]) for other in OPERATORS[type(operator)])
        case ast.BinOp() if type(node.op) in OPERATORS:
            yield from (changed(node, op=other()) for other in OPERATORS[type(node.op)])
            yield from (node.left, node.right)
        case ast.BoolOp():
            yield from (changed(node, op=other()) for other in OPERATORS[type(node.op)])
            yield from node.values
        case ast.UnaryOp():
            yield node.operand
        case ast.Constant(value=bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(value=int(value) | float(value)):
            yield from map(ast.Constant, sorted({value + 1, value - 1, 1.1 * value, 0.9 * value} - {value}))
        case ast.Call(func=ast.Name("min" | "max" as name), args=arguments):
            yield changed(node, func=ast.Name(NAMES[name], ast.Load()))
            for index in range(len(arguments) if len(arguments) > 1 else 0):
                yield changed(node, args=2 * [*arguments[:index], *arguments[index + 1 :]])
        case ast.Attribute(attr=name) if name in NAMES:
            yield changed(node, attr=NAMES[name])
        case ast.Attribute(value=ast.Name("Kind" | "Reason" | "Water" as enum), attr=name):
            yield changed(node, attr=next(one.name for one in getattr(guard, enum) if one.name != name))
        case ast.If() | ast.IfExp():
            yield from (changed(node, test=ast.Constant(truth)) for truth in (True, False))
        case ast.comprehension(ifs=[_]):
            yield changed(node, ifs=[])
        case ast.For():
            yield changed(node, body=[*node.body, ast.Break()])
        case ast.Assign() | ast.Return():
            yield ast.Pass()


def mutants():
    """Each as (what was changed, the whole module)."""
    tree = ast.parse(SOURCE)
    for node in ast.walk(tree):
        for other in changes(node):
            name = " -> ".join(" ".join(ast.unparse(one).split()) for one in (node, other))
            yield name, compiled(ast.unparse(copy.deepcopy(tree, {id(node): other})))


def compiled(source):
    return compile(source, guard.__file__, "exec")


def run_the_tests_on(module):
    with patch.dict(vars(guard)):
        for name in [name for name in vars(guard) if not name.startswith("__")]:
            delattr(guard, name)
        exec(module, vars(guard))
        for name, test in vars(test_guard).items():
            if name.startswith("test_"):
                test()


def survives(module):
    try:
        run_the_tests_on(module)
    except (Exception, pytest.fail.Exception):
        return False
    return True


def test_every_branch_of_the_guard_is_taken():
    measured = coverage.Coverage(data_file=None, branch=True, include=[guard.__file__], config_file=False)
    with measured.collect():
        run_the_tests_on(compiled(SOURCE))
    assert measured.report(show_missing=True) == 100


def test_no_mutant_of_the_guard_survives_unexplained():
    every = list(mutants())
    survivors = [name for name, module in every if survives(module)]
    print(f"{len(every)} mutants, {len(survivors)} survivors")
    assert survives(compiled(SOURCE))
    assert sorted(survivors) == sorted(EQUIVALENT)
