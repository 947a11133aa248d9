"""Write starting inputs for the fuzzer of label files into FOLDER/cells."""

import sys
from pathlib import Path

SEEDS = (
    "0 0.512500 0.431250 0.1 0.25\r\n17 .5 5. +1 007 -0\n",
    "traffic light\u00a00.30000001192092896 1e-3 2E+400 4.9e-324\u2028nan -Infinity 1e 0x10",
    "9007199254740993 0.500000000000000166533453693773481063544750213623046875 -1.e5",
    'name,x\r\n"a, ""b""\nc", 0.5 \n,,\n\t-7\t"1e3"\r',
)

if __name__ == "__main__":
    (folder := Path(sys.argv[1], "cells")).mkdir(parents=True, exist_ok=True)
    for number, text in enumerate(SEEDS):
        (folder / str(number)).write_bytes(text.encode())
