"""The port in /dev/shm through which Fast DDS hands this process its messages."""

from __future__ import annotations

import os
import re
from pathlib import Path

_OWNERS_LOCK = re.compile(r"(/dev/shm/fast(?:rtps|dds)_port\d+)_el")


def lost_port(process: Path = Path("/proc/self")) -> str | None:
    """A port that this process listens on, but that has been deleted.

    Senders that start later make a new file of that name, which nobody reads. Fast DDS doesn't
    notice, and discovery goes on over UDP, so their topics look connected.
    """
    mapped = (process / "maps").read_text(errors="replace")
    return next((port for port in own_ports(process) if f"{port}\n" not in mapped), None)


def own_ports(process: Path) -> list[str]:
    locks = (_OWNERS_LOCK.match(os.path.realpath(link)) for link in (process / "fd").iterdir())
    return [lock[1] for lock in locks if lock]
