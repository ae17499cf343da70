"""Parquet files, read by DuckDB."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from wordflip.data import names
from wordflip.data.limits import check_size
from wordflip.data.table import Column, from_columns
from wordflip.errors import InputError


def read_parquet(raw: bytes, requested: Sequence[str]) -> list[Column]:
    import duckdb

    label_names = names.LABEL_SETS.union(*names.LABEL, names.normalize_requested(requested))
    # A copy serves gzipped files too, and keeps DuckDB from reading * or [ in a name as a pattern.
    with tempfile.TemporaryDirectory() as directory, duckdb.connect() as database:
        copy = Path(directory, "data.parquet")
        copy.write_bytes(raw)
        try:
            size = "SELECT coalesce(sum(total_uncompressed_size), 0) FROM parquet_metadata(?)"
            check_size(database.execute(size, [str(copy)]).fetchall()[0][0])
            table = database.read_parquet(str(copy))
            # Nested columns, such as embeddings, are large, so only a list of labels is read.
            # Times with a zone would need pytz.
            projections = {
                name: f"#{n}::VARCHAR" if "time" in kind.id else f"#{n}"
                for n, (name, kind) in enumerate(zip(table.columns, table.types, strict=True), 1)
                if kind.id not in ("list", "array", "struct", "map")
                or (kind.id in ("list", "array") and names.normalize_name(name) in label_names)
            }
            rows = table.project(", ".join(projections.values())).fetchall() if projections else []
        except duckdb.Error as error:
            raise InputError("It is not a complete Parquet file. Save it again.") from error
    return from_columns([(name, [row[i] for row in rows]) for i, name in enumerate(projections)])
