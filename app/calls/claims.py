"""First come, first served, across workers and replicas: what refusing a replay needs."""

import contextlib
import hashlib
import os
import time
from pathlib import Path

from .links import RedisLink


class Claims:
    """Workers agree through files in `folder`, and replicas through `redis` while it is up."""

    def __init__(self) -> None:
        self.folder: Path | None = None
        self.redis: RedisLink | None = None
        self._expiries: dict[str, float] = {}

    async def claim(self, key: str, seconds: float) -> bool:
        name = hashlib.sha256(key.encode(errors="replace")).hexdigest()
        expiry = time.time() + seconds
        if self._expiries.get(name, 0) > time.time():
            return False
        self._expiries[name] = expiry
        if self.folder is not None and not _create_first(self.folder / name, expiry):
            return False
        return self.redis is None or await self.redis.claim(name, seconds)

    def forget_expired(self) -> None:
        now = time.time()
        self._expiries = {name: end for name, end in self._expiries.items() if end > now}
        for path in self.folder.iterdir() if self.folder else ():
            with contextlib.suppress(FileNotFoundError):
                # The margin spares a file whose maker has not dated it yet.
                if path.stat().st_mtime < now - 1:
                    path.unlink()


def _create_first(path: Path, expiry: float) -> bool:
    try:
        path.touch(exist_ok=False)
    except FileExistsError:
        return False
    os.utime(path, (expiry, expiry))
    return True
