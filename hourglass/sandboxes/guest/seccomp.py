"""The seccomp allow-lists, as BPF programs. They close what Landlock leaves open: sockets, signals, fork, chmod."""

import errno
import os
import struct

# For each machine, its AUDIT_ARCH value and its column in syscalls.txt.
MACHINES = {"x86_64": (0xC000003E, 2), "aarch64": (0xC00000B7, 3)}

_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_NUMBER, _ARCHITECTURE, _ARGUMENTS = 0, 4, 16  # offsets in struct seccomp_data
_FIRST_NEW_CALL = 424
_CLONE_THREAD = 0x10000
_DUPFD, _GETFD, _SETFD, _GETFL, _DUPFD_CLOEXEC = 0, 1, 2, 3, 1030
_TCGETS, _FIONCLEX, _FIOCLEX = 0x5401, 0x5450, 0x5451


def _step(code: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, skip_if_true, skip_if_false, value)


_ALLOW = _step(_RETURN, 0x7FFF0000)
_DENY = _step(_RETURN, 0x50000 | errno.EPERM)
_UNKNOWN = _step(_RETURN, 0x50000 | errno.ENOSYS)


def _when(value: int, then: bytes) -> bytes:
    return _step(_IF_EQUAL, value, 0, len(then) // 8) + then


def _only(argument: int, values: list[int], mask: int = 0xFFFFFFFF) -> bytes:
    """Allow a call if the low half of this argument, masked, is one of `values`."""
    load = _step(_LOAD, _ARGUMENTS + 8 * argument) + _step(_AND, mask)
    return load + b"".join(_when(value, _ALLOW) for value in values) + _DENY


def _only_null(argument: int) -> bytes:
    return _step(_LOAD, _ARGUMENTS + 8 * argument + 4) + _when(0, _only(argument, [0])) + _DENY


def allow_list(*, command: bool) -> bytes:
    """The filter for a Python program, or the wider one for a command, which may start others and write files."""
    architecture, column = MACHINES[os.uname().machine]
    # Before its third version, Landlock lets a file be truncated by opening it without the right to write.
    modes = [os.O_RDONLY, os.O_WRONLY, os.O_RDWR, os.O_WRONLY | os.O_TRUNC, os.O_RDWR | os.O_TRUNC]
    guards = {
        "open": _only(1, modes, os.O_ACCMODE | os.O_TRUNC),
        "openat": _only(2, modes, os.O_ACCMODE | os.O_TRUNC),
        "fcntl": _only(1, [_DUPFD, _GETFD, _SETFD, _GETFL, _DUPFD_CLOEXEC]),  # F_SETOWN would send signals
        "ioctl": _only(1, [_TCGETS, _FIONCLEX, _FIOCLEX]),
        "prlimit64": _only_null(2),  # limits may be read, not set
        "clone": _ALLOW if command else _only(0, [_CLONE_THREAD], _CLONE_THREAD),
    }
    program = _step(_LOAD, _ARCHITECTURE) + _step(_IF_EQUAL, architecture, 1) + _DENY + _step(_LOAD, _NUMBER)
    with open(__file__.replace("seccomp.py", "syscalls.txt")) as table:
        rows = [line.split() for line in table if not line.startswith("#")]
    for row in rows:
        group, name, number = row[0], row[1], row[column]
        if number != "-" and (name in guards or group == "compute" or command):
            program += _when(int(number), guards.get(name, _ALLOW))
    # The C library falls back from a new call (clone3) to an old one only if the kernel seems not to have it.
    return program + _step(_IF_AT_LEAST, _FIRST_NEW_CALL, 0, 1) + _UNKNOWN + _DENY
