"""The one reader of users' tables."""

from feedctl.analysis.table.cells import Unit, key, listing
from feedctl.analysis.table.columns import Column, Floats, Table
from feedctl.analysis.table.reader import Head, named, read_head, read_table

__all__ = ["Column", "Floats", "Head", "Table", "Unit", "key", "listing", "named", "read_head", "read_table"]
