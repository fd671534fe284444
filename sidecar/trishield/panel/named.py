"""A member under the name that the configuration gives it."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from trishield.pipeline.ports import PanelMember


class Named:
    def __init__(self, name: str, member: "PanelMember") -> None:
        self.name = name
        self.provider, self.model, self.passage_budget = member.provider, member.model, member.passage_budget
        self.ask, self.close = member.ask, member.close
