"""The client's files live once, in the server's package. This builds them alone."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class ClientFiles(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        from_sdist = (root / "PKG-INFO").exists()
        package = (root if from_sdist else root.parents[1] / "sidecar") / "trishield"
        for name in ("__init__.py", "py.typed", "client", "v1"):
            build_data["force_include"][str(package / name)] = f"trishield/{name}"
