"""The few column types and operators that SQLite and PostgreSQL spell differently."""

from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from msgspec import json
from sqlalchemy import ARRAY, BigInteger, ColumnElement, Dialect, LargeBinary, Text, TypeDecorator, bindparam, func
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement
from sqlalchemy.types import TypeEngine, UserDefinedType

Name = Text().with_variant(Text(collation="C"), "postgresql")
"""Sorts by code point on both back ends, whatever the database's locale."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def microseconds(time: datetime) -> int:
    return (time - _EPOCH) // timedelta(microseconds=1)


class TermList(TypeDecorator[bytes]):
    """Packed 64-bit terms in Python. PostgreSQL holds them as an array, which it can index."""

    impl = LargeBinary
    cache_ok = True

    def load_dialect_impl(self, dialect: Dialect) -> TypeEngine[Any]:
        return ARRAY(BigInteger) if dialect.name == "postgresql" else LargeBinary()

    def process_bind_param(self, value: Any, dialect: Dialect) -> Any:
        return np.frombuffer(value, "<i8").tolist() if dialect.name == "postgresql" else value

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        return np.array(value, "<i8").tobytes() if dialect.name == "postgresql" else value


class HalfVector(bytes):
    """A vector in pgvector's binary form, which the driver passes through as it is."""


class _PgHalfVector(UserDefinedType[bytes]):
    cache_ok = True

    def get_col_spec(self, **_: Any) -> str:
        return "halfvec"

    def column_expression(self, column: ColumnElement[bytes]) -> ColumnElement[bytes]:
        return func.halfvec_send(column, type_=Vector())


class Vector(TypeDecorator[bytes]):
    """Little-endian 16-bit floats in Python, and a `halfvec` in PostgreSQL."""

    impl = LargeBinary
    cache_ok = True

    def load_dialect_impl(self, dialect: Dialect) -> TypeEngine[Any]:
        return _PgHalfVector() if dialect.name == "postgresql" else LargeBinary()

    def process_bind_param(self, value: Any, dialect: Dialect) -> Any:
        if dialect.name != "postgresql":
            return value
        halves = np.frombuffer(value, "<f2")
        return HalfVector(len(halves).to_bytes(2) + b"\0\0" + halves.astype(">f2").tobytes())

    def process_result_value(self, value: Any, dialect: Dialect) -> Any:
        return np.frombuffer(value, ">f2", offset=4).astype("<f2").tobytes() if dialect.name == "postgresql" else value


class _Values(TypeDecorator[Collection[Any]]):
    impl = Text
    cache_ok = True

    def __init__(self, names: bool) -> None:
        super().__init__()
        self.names = names

    def load_dialect_impl(self, dialect: Dialect) -> TypeEngine[Any]:
        if dialect.name != "postgresql":
            return Text()
        return ARRAY(Text) if self.names else ARRAY(BigInteger)

    def process_bind_param(self, value: Any, dialect: Dialect) -> Any:
        return list(value) if dialect.name == "postgresql" else json.encode(list(value)).decode()


class Among(FunctionElement[bool]):
    """`column IN parameter`, as one parameter of any length, so the statement is compiled and prepared once."""

    inherit_cache = True

    def __init__(self, column: ColumnElement[Any], parameter: str) -> None:
        super().__init__(column, bindparam(parameter, type_=_Values(isinstance(column.type, Text))))


@compiles(Among)
def _compile_among(element: Among, compiler: SQLCompiler, **options: Any) -> str:
    column, values = (compiler.process(clause, **options) for clause in element.clauses)
    if compiler.dialect.name == "postgresql":
        return f"({column} = ANY({values}))"
    return f"({column} IN (SELECT value FROM json_each({values})))"
