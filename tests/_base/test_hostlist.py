import pytest
from hypothesis import given
from hypothesis import strategies as st

from slurmwright._base.hostlist import HostlistError, expand, fold, fold_in_order

names = st.builds(
    lambda prefix, number, width, suffix: f"{prefix}{str(number).zfill(width)}{suffix}",
    st.sampled_from(["n", "gpu-", "r1n", "r01n", "a.b", "192.0.2."]),
    st.integers(0, 12) | st.integers(97, 102) | st.integers(10**9 - 2, 10**9 + 2),
    st.integers(1, 3),
    st.sampled_from(["", "", "", "-ib", ".lab"]),
)


@given(st.lists(names, max_size=40))
def test_folding_in_order_expands_to_the_same_sequence(sequence):
    assert expand(fold_in_order(sequence)) == sequence


@given(st.lists(names, max_size=40))
def test_folding_keeps_the_set_whatever_the_order(sequence):
    assert sorted(expand(fold(sequence))) == sorted(set(sequence))
    assert fold(sequence) == fold(reversed(sequence))


@given(st.text("n01-,[]: ", max_size=14))
def test_any_text_expands_to_plain_names_or_is_refused(text):
    try:
        expanded = expand(text)
    except HostlistError:
        return
    assert not set("[], ") & set("".join(expanded))


@pytest.mark.parametrize(
    ("given_names", "folded"),
    [
        ("n10 n9 n8", "n[8-10]"),
        ("gpu08 gpu09 gpu10 gpu12", "gpu[08-10,12]"),
        ("n1 n01 n02", "n[1,01-02]"),
        ("r10n1 r2n1 r2n2", "r2n[1-2],r10n1"),
        ("n1-ib n2-ib head", "head,n1-ib,n2-ib"),
    ],
)
def test_fold(given_names, folded):
    assert fold(given_names.split()) == folded


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("n[1-3", "brackets"),
        ("n[[1-3]]", "brackets"),
        ("n[3-1]", "backwards"),
        ("n[]", "not a number"),
        ("n[1:3]", "Ansible writes"),
        ("n[0-65536]", "65,536"),
        ("a[1-999999999]b[1-999999999]", "65,536"),
        ("a[1-40000],b[1-40000]", "65,536"),
    ],
)
def test_bad_hostlists(text, cause):
    with pytest.raises(HostlistError, match=cause):
        expand(text)


def test_the_limit_itself_is_allowed():
    assert len(expand("n[1-65536]")) == 65_536
