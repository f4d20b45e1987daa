"""Landlock, which decides what files a process may open, and the other calls into Linux that confine one."""

import ctypes
import errno
import os
import stat
import struct
from collections.abc import Iterable
from functools import cache

EXECUTE, WRITE_FILE, READ_FILE, READ_DIR, REMOVE_DIR, REMOVE_FILE = (1 << bit for bit in range(6))
MAKE_DIR, MAKE_FILE, REFER, TRUNCATE, IOCTL = (1 << bit for bit in (7, 8, 13, 14, 15))
READ = READ_FILE | READ_DIR
WRITE = READ | WRITE_FILE | TRUNCATE | REMOVE_DIR | REMOVE_FILE | MAKE_DIR | MAKE_FILE | REFER
_FOR_FILES = EXECUTE | WRITE_FILE | READ_FILE | TRUNCATE

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446  # the same on every architecture
_SET_PDEATHSIG, _SET_DUMPABLE, _SET_SECCOMP, _SET_NO_NEW_PRIVS = 1, 4, 22, 38


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def _call(function: str, *arguments: int | bytes) -> int:
    """Both `syscall` and `prctl` are variadic: each argument must fill a whole word, and unused ones must be zero."""
    words = [ctypes.c_long(value) if isinstance(value, int) else value for value in (*arguments, 0, 0, 0)]
    result: int = getattr(_libc(), function)(*words)
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def landlock_version() -> int:
    return _call("syscall", _CREATE_RULESET, 0, 0, 1)


def has_seccomp() -> bool:
    """Only a kernel that has filters gets as far as to find this one missing."""
    try:
        _call("prctl", _SET_SECCOMP, 2, 0)
    except OSError as error:
        return error.errno == errno.EFAULT
    return False


def ruleset(grants: Iterable[tuple[str, int]]) -> int:
    """A Landlock ruleset that denies all but these rights, each on and below its path. Missing paths are skipped."""
    # A kernel refuses rights that it does not know. What an old one cannot deny, the seccomp filter does.
    known = (1 << {1: 13, 2: 14, 3: 15, 4: 15}.get(landlock_version(), 16)) - 1
    rules = _call("syscall", _CREATE_RULESET, struct.pack("Q", known), 8)
    for path, rights in grants:
        try:
            target = os.open(path, os.O_PATH)
        except OSError:
            continue
        if not stat.S_ISDIR(os.fstat(target).st_mode):
            rights &= _FOR_FILES
        _call("syscall", _ADD_RULE, rules, 1, struct.pack("=Qi", rights & known, target))
        os.close(target)
    return rules


def give_up_privileges() -> None:
    """Landlock and seccomp ask this of a process that is not root. Children inherit it."""
    _call("prctl", _SET_NO_NEW_PRIVS, 1)


def never_dump_core() -> None:
    """A limit of zero on core files does not stop a system that pipes them to a crash reporter."""
    _call("prctl", _SET_DUMPABLE, 0)


def die_with_parent() -> None:
    _call("prctl", _SET_PDEATHSIG, 9)


def restrict_files(rules: int) -> None:
    _call("syscall", _RESTRICT_SELF, rules)


def restrict_calls(program: bytes) -> None:
    code = ctypes.create_string_buffer(program)
    _call("prctl", _SET_SECCOMP, 2, struct.pack("HP", len(program) // 8, ctypes.addressof(code)))
