"""Write starting inputs for the fuzzer of snapshots into FOLDER/snapshot."""

import struct
import sys
from pathlib import Path

FLOAT32, FLOAT64, INTEGER, LIST, TUPLE, DICT, EXTERNAL = range(7)


def head(tag, number=0):
    """Start a value, as cpp/io/snapshot_tape.hpp describes."""
    if number < 31:
        return bytes([number << 3 | tag])
    return bytes([31 << 3 | tag]) + struct.pack("<I", number)


BOX = head(TUPLE, 4) + 4 * (head(FLOAT32) + struct.pack("<f", 2.5))
SCORE = head(FLOAT64) + struct.pack("<d", 0.9)
RECORD = head(DICT, 2) + head(EXTERNAL, 0) + BOX + head(EXTERNAL, 40) + SCORE
SEEDS = (
    head(LIST, 2) + 2 * RECORD,
    head(LIST, 40) + 40 * head(INTEGER, 2**32 - 1),
    200 * head(LIST, 1) + head(DICT),
)

if __name__ == "__main__":
    (folder := Path(sys.argv[1], "snapshot")).mkdir(parents=True, exist_ok=True)
    for number, tape in enumerate(SEEDS):
        (folder / str(number)).write_bytes(tape)
