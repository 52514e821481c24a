"""A sweep's file: JSON Lines, a header and then one row a line. See docs/sweeps.md."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

FORMAT, VERSION = "interpolants-sweep", 1

_Record = dict[str, Any]


def read(path: Path) -> tuple[_Record, list[_Record], int]:
    """The description of the sweep, its whole rows, and the number of bytes that they fill."""
    with path.open("rb") as file:
        first = file.readline()
        header = _parse(first) if first.endswith(b"\n") else None
        if header is None or header.get("format") != FORMAT or "sweep" not in header:
            raise ValueError(f"{path} is not a sweep's result file; it was left as it is.")
        if header.get("version") != VERSION:
            raise ValueError(
                f"{path} has format version {header.get('version')}, and this release reads "
                f"version {VERSION}. Upgrade interpolants."
            )
        rows, size = [], len(first)
        for number, line in enumerate(file, start=2):
            row = _parse(line)
            if not line.endswith(b"\n"):
                break  # torn by a crash
            if row is None or not {"q", "repetition", "status"} <= row.keys():
                raise ValueError(
                    f"Line {number} of {path} is damaged. Delete that line, and rerun the sweep "
                    "to recompute it."
                )
            rows.append(row)
            size += len(line)
    return header["sweep"], rows, size


def resume(path: Path, sweep: _Record) -> list[_Record]:
    """The rows that this sweep has stored so far, with the file made ready for more."""
    header = _line({"format": FORMAT, "version": VERSION, "sweep": sweep})
    torn_header = path.exists() and path.stat().st_size < len(header)
    if not path.exists() or (torn_header and header.startswith(path.read_bytes())):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(header)
        return []
    stored, rows, size = read(path)
    if differences := [key for key in sweep if _line(stored.get(key)) != _line(sweep[key])]:
        raise ValueError(
            f"{path} holds a different sweep: it differs in {', '.join(differences)}. "
            "The file was left as it is; choose another path."
        )
    if size < path.stat().st_size:
        os.truncate(path, size)
    return rows


def append(path: Path, rows: Iterable[_Record]) -> None:
    with path.open("ab") as file:
        file.write(b"".join(map(_line, rows)))


def _line(record: Any) -> bytes:
    return json.dumps(record).encode() + b"\n"


def _parse(line: bytes) -> _Record | None:
    try:
        record = json.loads(line)
    except ValueError:
        return None
    return record if isinstance(record, dict) else None
