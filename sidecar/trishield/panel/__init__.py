"""The models that read passages. A back end and its SDK are imported only when the configuration names them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from trishield.domain.errors import Misconfigured
from trishield.panel.settings import MemberSettings, Provider

if TYPE_CHECKING:
    from trishield.panel.embedded.member import EmbeddedMember
    from trishield.pipeline.ports import PanelMember


def build_panel(members: Sequence[MemberSettings] | None) -> "list[PanelMember]":
    """With `None`, the embedded panel. An empty list is no panel."""
    if members is None:
        from trishield.panel.embedded import build_embedded_members

        return list(build_embedded_members())
    embedded = iter(_embedded([each.model for each in members if each.provider is Provider.EMBEDDED]))
    panel: list[PanelMember] = []
    for settings in members:
        name = _unique(settings.name or settings.model, {member.name for member in panel})
        if settings.provider is Provider.EMBEDDED:
            member = next(embedded)
            member.name = name
            panel.append(member)
        else:
            from trishield.panel.remote.member import RemoteMember

            panel.append(RemoteMember(name, settings))
    return panel


def _embedded(models: list[str]) -> "Sequence[EmbeddedMember]":
    """Built in one call, because readers that share a ranker choose their passage together."""
    if not models:
        return []
    if twice := next((model for model in models if models.count(model) > 1), None):
        raise Misconfigured(f"panel: {twice} is listed twice, and would cast the same vote twice; list it once")
    from trishield.panel.embedded import build_embedded_members

    return build_embedded_members(models)


def _unique(name: str, taken: set[str]) -> str:
    numbered = (f"{name}#{number}" for number in range(2, len(taken) + 2))
    return next(candidate for candidate in (name, *numbered) if candidate not in taken)
