"""Write starting inputs for the fuzzer of PNG rows into FOLDER/png."""

import itertools
import random
import sys
from pathlib import Path

FILTERS = range(5)


def mostly_flat_rows(rng, row_bytes):
    """Return a row under each filter, with the long stretches of zeros that label images have."""
    stream = bytearray()
    for row_filter in rng.sample(FILTERS, len(FILTERS)):
        stream.append(row_filter)
        stream.extend(rng.randrange(256) if rng.random() < 0.02 else 0 for _ in range(row_bytes))
    return stream


if __name__ == "__main__":
    folder = Path(sys.argv[1], "png")
    folder.mkdir(parents=True, exist_ok=True)
    rng = random.Random(0)
    cases = itertools.product(range(3), range(1, 5), (1, 21, 100))
    for number, (target, pixel_bytes, width) in enumerate(cases):
        header = bytes([target, pixel_bytes, len(FILTERS)])
        (folder / str(number)).write_bytes(header + mostly_flat_rows(rng, width * pixel_bytes))
