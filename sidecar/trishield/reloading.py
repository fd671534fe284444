"""Settings that change while the server runs.

Each part that depends on them is reached through a stand-in. A reload builds every new part first and only then turns
the stand-ins, so a fault changes nothing, and no listener or call is interrupted.
"""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from pydantic import ValidationError

from trishield.config import Settings
from trishield.domain.errors import Misconfigured

RELOADED = ("sources", "credentials", "tls", "ring1", "ring2", "ring3")

_Part = TypeVar("_Part")


@dataclass(slots=True)
class _StandIn:
    _target: Any

    def __getattribute__(self, name: str) -> Any:
        """Not `__getattr__`, which runs only after an error has been raised and caught."""
        target = object.__getattribute__(self, "_target")
        return target if name == "_target" else getattr(target, name)

    def __contains__(self, item: object) -> bool:
        return item in self._target


class Reloader:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        """Those in force."""
        self._parts: list[tuple[_StandIn, Callable[[Settings], object], str]] = []

    def part(self, build: Callable[[Settings], _Part], *, only_for: str = "") -> _Part:
        """Stands for what `build` last made. `only_for` names its one section, if it is costly to make."""
        self._parts.append((stand_in := _StandIn(build(self.settings)), build, only_for))
        return cast(_Part, stand_in)

    async def reload(self, read: Settings) -> list[str]:
        """Returns the settings that differ and need a restart. One reload runs at a time."""
        old = self.settings
        if _tls_mode(old) != _tls_mode(read):
            raise Misconfigured("tls: turning it or client_ca on or off needs a restart")
        if old.credentials and not read.credentials:
            raise Misconfigured("credentials: removing them all would let any local caller in; restart to do that")
        # Checked together with the settings that stay, such as the addresses that are really listened on.
        given = (old.model_fields_set - set(RELOADED)) | (read.model_fields_set & set(RELOADED))
        try:
            new = Settings.model_validate({name: getattr(read if name in RELOADED else old, name) for name in given})
        except ValidationError as error:
            raise Misconfigured(f"until a restart, the other settings stay: {error.errors()[0]['msg']}") from None
        due = [(each, build) for each, build, only in self._parts if not only or _differ(old, new, only)]
        built = await asyncio.to_thread(lambda: [build(new) for _, build in due])
        for (stand_in, _), part in zip(due, built, strict=True):
            stand_in._target = part
        self.settings = new
        return [name for name in Settings.model_fields if _differ(new, read, name)]


def _differ(one: Settings, other: Settings, name: str) -> bool:
    return bool(getattr(one, name) != getattr(other, name))


def _tls_mode(settings: Settings) -> tuple[bool, bool]:
    return settings.tls is not None, bool(settings.tls and settings.tls.client_ca)
