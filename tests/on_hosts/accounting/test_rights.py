"""Declared rights are given and taken back. Those given by hand stay, unless their holder is out."""

import pytest
from ansible.module_utils._slurmwright.accounting.rights import Rights

OPERATOR, ADMIN, NONE = (("ada", "AdminLevel", level) for level in ("Operator", "Administrator", ""))
LAB, KEY, DEFAULT = ("ada", "Coordinator", "lab"), ("ada", "WCKey", "k"), ("ada", "DefaultWCKey", "k")


@pytest.mark.parametrize(
    ("declared", "ours", "held", "out", "granted", "revoked"),
    [
        ({DEFAULT, KEY, LAB}, (), (), (), [KEY, DEFAULT, LAB], []),
        ((), (), {OPERATOR, LAB}, (), [], []),
        ((), {OPERATOR, KEY, DEFAULT}, {OPERATOR, LAB, KEY, DEFAULT}, (), [], [OPERATOR, KEY]),
        ({OPERATOR}, (), {ADMIN}, (), [OPERATOR], [ADMIN]),
        ({NONE}, (), {ADMIN}, (), [], [ADMIN]),
        ({LAB, OPERATOR}, (), {ADMIN, LAB, KEY}, ["ada"], [], [ADMIN, LAB]),
    ],
)
def test_steps(declared, ours, held, out, granted, revoked):
    assert Rights(set(declared), set(ours), out).steps(set(held)) == (granted, revoked)
