"""Keeps compiled kernels on disk. Whatever is wrong with the folder or an entry costs only time.

A key is anything whose `repr` covers all that decides the kernel's image.
"""

import contextlib
import hashlib
import os
import re
import stat
from collections.abc import Iterator

MOST_BYTES = 256 << 20

_SEAL_BYTES = hashlib.sha256().digest_size
# An entry, or one that is still being written.
_OWN_FILE = re.compile(r"[0-9a-f]{64}(\.[0-9a-f]+)?")


def read(key: object) -> bytes | None:
    name = _name(key)
    with contextlib.suppress(OSError), _private_folder() as folder:
        with open(os.open(name, os.O_RDONLY, dir_fd=folder), "rb") as file:
            stored = file.read()
        # A driver trusts an image's own lengths, so a damaged one must never reach it.
        image = stored[:-_SEAL_BYTES]
        if _sealed(name, image) == stored:
            with contextlib.suppress(OSError):
                os.utime(name, dir_fd=folder)  # so that it is trimmed last
            return image
    return None


def write(key: object, image: bytes) -> None:
    name = _name(key)
    unfinished = f"{name}.{os.urandom(8).hex()}"
    with contextlib.suppress(OSError), _private_folder() as folder:
        try:
            flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
            with open(os.open(unfinished, flags, 0o600, dir_fd=folder), "wb") as file:
                file.write(_sealed(name, image))
            os.replace(unfinished, name, src_dir_fd=folder, dst_dir_fd=folder)
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(unfinished, dir_fd=folder)
        _trim(folder)


def why_unwritable() -> str | None:
    try:
        with _private_folder() as folder:
            return None if os.access(".", os.W_OK, dir_fd=folder) else "its folder is read-only"
    except OSError as error:
        return str(error)


@contextlib.contextmanager
def _private_folder() -> Iterator[int]:
    """Entries are run as code. A descriptor stays with the folder that was checked."""
    base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    if not os.path.isabs(base):
        raise FileNotFoundError("there is no home folder")
    path = os.path.join(base, "blas_ext", "kernels")
    os.makedirs(path, 0o700, exist_ok=True)
    folder = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        status = os.fstat(folder)
        if status.st_uid != os.geteuid() or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
            raise PermissionError(f"another user can write to {path}")
        yield folder
    finally:
        os.close(folder)


def _trim(folder: int) -> None:
    """Delete what has gone unused for longest. Another process may be doing the same."""
    files = {}
    for name in filter(_OWN_FILE.fullmatch, os.listdir(folder)):
        with contextlib.suppress(FileNotFoundError):
            files[name] = os.stat(name, dir_fd=folder)
    total = 0
    for name in sorted(files, key=lambda name: -files[name].st_mtime_ns):
        total += files[name].st_size
        if total > MOST_BYTES:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(name, dir_fd=folder)


def _name(key: object) -> str:
    return hashlib.sha256(repr(key).encode()).hexdigest()


def _sealed(name: str, image: bytes) -> bytes:
    return image + hashlib.sha256(name.encode() + image).digest()
