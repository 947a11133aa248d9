"""The compact copy that `loadRes` keeps of a list of results."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from boxscore import InputError
from boxscore.cocoapi._snapshots import RecordSnapshot

SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text("aé") | st.binary()
VALUES = st.recursive(
    SCALARS,
    lambda x: st.lists(x, max_size=40) | st.tuples(x, x) | st.dictionaries(st.text("aé"), x),
    max_leaves=8,
)


@settings(max_examples=30)
@given(st.lists(VALUES, max_size=4))
def test_values_are_restored_as_they_were(values):
    assert repr(RecordSnapshot.take(values).restore()) == repr(values)


def test_many_records_are_restored_and_a_cycle_is_an_error():
    records = [{f"key {n % 700}": [n / 7] * (n // 500), "id": str(n)} for n in range(5000)]
    assert RecordSnapshot.take(records).restore() == records
    records[0]["self"] = records
    with pytest.raises(InputError, match="holds itself"):
        RecordSnapshot.take(records)


def test_whatever_can_be_taken_can_be_restored():
    nested = [0.5]
    for _ in range(199):
        nested = [nested]
    assert RecordSnapshot.take(nested).restore() == nested
    with pytest.raises(InputError, match="levels deep"):
        RecordSnapshot.take([nested])


def test_a_damaged_tape_gives_an_error_or_other_values():
    """This covers the building of Python objects, which the C++ fuzzer leaves out."""
    records = [{"id": n, "bbox": (0.1, 2.0, n * 40), "tags": ["a", {"b": []}]} for n in range(3)]
    snapshot, rng = RecordSnapshot.take(records), np.random.default_rng(0)
    errors = 0
    for _ in range(3000):
        tape = snapshot.tape[: rng.choice([len(snapshot.tape), rng.integers(1, 50)])].copy()
        tape[rng.integers(len(tape))] = rng.integers(256)
        try:
            snapshot._replace(tape=tape).restore()
        except (InputError, TypeError):  # A list may have become a key.
            errors += 1
    assert 1500 < errors < 3000
