"""Atomic file replacement: a reader sees the previous content or the new content, never a part."""

import errno
import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


@contextmanager
def open_atomic(path: Path) -> Iterator[BinaryIO]:
    """Yield a temporary file that replaces `path` if the block exits without an exception. Raises OSError.

    As with `open`, a symbolic link is followed, a read-only file is refused, an existing file keeps its permissions,
    and a new file gets those of the umask.
    """
    previous = path.stat() if path.exists() else None
    if previous and not stat.S_ISREG(previous.st_mode):
        with path.open("wb") as file:  # A pipe or a device has no content to preserve, and must not be replaced.
            yield file
        return
    if previous and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)
    target_path = path.resolve()
    temporary_path = target_path.with_name(f".plumefinder-{secrets.token_hex(8)}.tmp")
    try:
        with temporary_path.open("xb") as file:
            if previous:
                _copy_permissions(previous, temporary_path)
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(target_path)
    finally:
        temporary_path.unlink(missing_ok=True)


def write_atomic(path: Path, data: bytes) -> None:
    """Replace the content of `path` with `data`. Raises OSError."""
    with open_atomic(path) as file:
        file.write(data)


def sync_directory(directory: Path) -> None:
    """Make the directory's entries durable: without this, a power cut can lose a new file's name."""
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _copy_permissions(previous: os.stat_result, path: Path) -> None:
    # Only root may change the owner, and FAT file systems store neither an owner nor a mode.
    if os.name == "posix":
        for user_id, group_id in ((-1, previous.st_gid), (previous.st_uid, -1)):
            with suppress(OSError):
                os.chown(path, user_id, group_id)
    with suppress(PermissionError):
        path.chmod(stat.S_IMODE(previous.st_mode))
