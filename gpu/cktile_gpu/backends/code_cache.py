"""A disk cache of compiled kernels, keyed by source, target and compiler version."""

import hashlib
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

MOST_FILES = 512
_SUFFIX = ".kernel"
_DIGEST_BYTES = hashlib.sha256().digest_size


def cache_folder() -> Path | None:
    """An empty CKTILE_CACHE_DIR turns the cache off."""
    if (chosen := os.environ.get("CKTILE_CACHE_DIR")) is not None:
        return Path(chosen) if chosen else None
    with suppress(RuntimeError):  # there may be no home
        return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "cktile-viz")
    return None


def cached(build: Callable[[], bytes], *key: str) -> bytes:
    if (code := recall(*key)) is None:
        keep(code := build(), *key)
    return code


def recall(*key: str) -> bytes | None:
    """Returns cached code, or builds it. A damaged or read-only cache only causes a rebuild."""
    with suppress(OSError):
        stored = path.read_bytes() if (path := _path_for(key)) else b""
        digest, code = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
        if path and hashlib.sha256(code).digest() == digest:
            with suppress(OSError):
                path.touch()
            return code
    return None


def keep(code: bytes, *key: str) -> None:
    with suppress(OSError):
        if path := _path_for(key):
            _keep(path, hashlib.sha256(code).digest() + code)


def _path_for(key: tuple[str, ...]) -> Path | None:
    folder = cache_folder()
    return folder and folder / (hashlib.sha256(repr(key).encode()).hexdigest() + _SUFFIX)


def _keep(path: Path, data: bytes) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # Renamed into place, since several workers may share the folder.
    with tempfile.NamedTemporaryFile(dir=path.parent, suffix=_SUFFIX, delete=False) as file:
        file.write(data)
    Path(file.name).replace(path)
    files = list(path.parent.glob(f"*{_SUFFIX}"))
    if len(files) > MOST_FILES:
        for stale in sorted(files, key=lambda each: each.stat().st_mtime_ns)[:-MOST_FILES]:
            stale.unlink()
