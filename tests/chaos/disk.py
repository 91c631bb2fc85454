"""A card that fills, fails, and forgets what was not synced. It sits under the real SQLite, as its VFS."""

import _sqlite3
import sqlite3
from collections import defaultdict
from contextlib import contextmanager
from ctypes import CDLL, CFUNCTYPE, Structure, addressof, byref, c_char_p, c_int, c_int64, c_void_p
from ctypes import create_string_buffer as buffer
from ctypes import string_at as bytes_at
from functools import cache
from pathlib import Path
from typing import NamedTuple

Open = CFUNCTYPE(c_int, c_void_p, c_void_p, c_void_p, c_int, c_void_p)
Delete = CFUNCTYPE(c_int, c_void_p, c_char_p, c_int)
Transfer = CFUNCTYPE(c_int, c_void_p, c_void_p, c_int, c_int64)
Truncate = CFUNCTYPE(c_int, c_void_p, c_int64)
Sync = CFUNCTYPE(c_int, c_void_p, c_int)
Size = CFUNCTYPE(c_int, c_void_p, c_void_p)


class Vfs(Structure):
    """sqlite3_vfs, version 3."""

    _fields_ = (
        ("sizes", c_int * 3),
        ("next", c_void_p),
        ("name", c_char_p),
        ("data", c_void_p),
        ("open", Open),
        ("delete", Delete),
        ("rest", c_void_p * 14),
    )


class Methods(Structure):
    """sqlite3_io_methods, version 3."""

    _fields_ = (
        ("version", c_int),
        ("close", c_void_p),
        ("read", Transfer),
        ("write", Transfer),
        ("truncate", Truncate),
        ("sync", Sync),
        ("size", Size),
        ("rest", c_void_p * 12),
    )


class Write(NamedTuple):
    offset: int
    new: bytes
    old: bytes
    old_size: int


class Disk:
    """`refusal("write")` and `refusal("sync")` give an SQLite error code, or 0 to let it through."""

    def __init__(self, refusal):
        self.refusal = refusal
        self.unsynced = defaultdict(list)  # by path
        self.bytes_written = 0

    @contextmanager
    def mounted(self):
        shim = _shim()
        shim.disk = self
        shim.library.sqlite3_vfs_register(byref(shim.vfs), 1)
        try:
            yield self
        finally:
            shim.library.sqlite3_vfs_unregister(byref(shim.vfs))
            shim.library.sqlite3_vfs_register(c_void_p(addressof(shim.real)), 1)

    def lose_power(self, rng):
        """Of the writes that were not synced, none, some or all reach the card, whole or torn."""
        luck = rng.choice([0, 0, 0.5, 0.9, 1])
        for path, writes in sorted(self.unsynced.items()):
            if writes and Path(path).exists():
                with Path(path).open("r+b") as file:
                    for write in reversed(writes):
                        file.seek(write.offset)
                        file.write(write.old)
                    file.truncate(writes[0].old_size)
                    for write in writes:
                        if rng.random() < luck:
                            file.seek(write.offset)
                            file.write(write.new if rng.random() < luck else write.new[: len(write.new) // 2])
        self.unsynced.clear()


class _Shim:
    def __init__(self):
        self.disk = None
        self.library = CDLL(getattr(_sqlite3, "__file__", None))
        self.library.sqlite3_vfs_find.restype = c_void_p
        self.real = Vfs.from_address(self.library.sqlite3_vfs_find(None))
        self.vfs = Vfs.from_buffer_copy(self.real)
        self.vfs.name, self.vfs.open, self.vfs.delete = b"chaos", Open(self._open), Delete(self._delete)
        self._wrapped = {}  # by the address of the real methods
        self._files = {}  # the path and the real methods of each

    def _open(self, _, name, file, flags, out_flags):
        code = self.real.open(addressof(self.real), name, file, flags, out_flags)
        if code == sqlite3.SQLITE_OK and name:
            pointer = c_void_p.from_address(file)
            real = Methods.from_address(pointer.value)
            if pointer.value not in self._wrapped:
                ours = self._wrapped[pointer.value] = Methods.from_buffer_copy(real)
                ours.write, ours.sync = Transfer(self._write), Sync(self._sync)
                ours.truncate = Truncate(self._truncate)
            self._files[file] = bytes_at(name).decode(), real
            pointer.value = addressof(self._wrapped[pointer.value])
        return code

    def _write(self, file, data, size, offset):
        if code := self.disk.refusal("write"):
            return code
        (path, real), old, old_size = self._files[file], buffer(size), c_int64()
        real.size(file, byref(old_size))
        real.read(file, old, size, offset)
        self.disk.unsynced[path].append(Write(offset, bytes_at(data, size), old.raw, old_size.value))
        self.disk.bytes_written += size
        return real.write(file, data, size, offset)

    def _sync(self, file, _):
        if not (code := self.disk.refusal("sync")):
            self.disk.unsynced.pop(self._files[file][0], None)
        return code

    def _truncate(self, file, size):
        return self.disk.refusal("remove") or self._files[file][1].truncate(file, size)

    def _delete(self, _, name, sync_folder):
        if code := self.disk.refusal("remove"):
            return code
        self.disk.unsynced.pop(name.decode(), None)
        return self.real.delete(addressof(self.real), name, 0)


_shim = cache(_Shim)
