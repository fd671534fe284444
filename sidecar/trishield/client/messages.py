"""Every message and enum value of the wire contract, under one name."""

# Each generated module has a DESCRIPTOR of its own.
# mypy: disable-error-code="misc"
# ruff: noqa: F403

from trishield.v1.admin_pb2 import *
from trishield.v1.guard_pb2 import *
from trishield.v1.rag_pb2 import *
from trishield.v1.report_pb2 import *
from trishield.v1.types_pb2 import *
