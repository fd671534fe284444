"""The models that read passages. A back end and its SDK are imported only when the configuration names them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from trishield.panel.settings import MemberSettings, Provider

if TYPE_CHECKING:
    from trishield.pipeline.ports import PanelMember


def build_panel(members: Sequence[MemberSettings] | None) -> "list[PanelMember]":
    """With `None`, the embedded panel if it is installed. An empty list is no panel."""
    if members is None:
        from trishield.panel.embedded import build_embedded_members, embedded_available

        return list(build_embedded_members()) if embedded_available() else []
    panel: list[PanelMember] = []
    for settings in members:
        panel.append(_build(settings, _unique(settings.name or settings.model, {member.name for member in panel})))
    return panel


def _unique(name: str, taken: set[str]) -> str:
    numbered = (f"{name}#{number}" for number in range(2, len(taken) + 2))
    return next(candidate for candidate in (name, *numbered) if candidate not in taken)


def _build(settings: MemberSettings, name: str) -> "PanelMember":
    if settings.provider is Provider.EMBEDDED:
        from trishield.panel.embedded import build_embedded_members
        from trishield.panel.named import Named

        return Named(name, *build_embedded_members([settings.model]))
    from trishield.panel.remote import RemoteMember

    return RemoteMember(name, settings)
