"""A roster gives the same people however a spreadsheet has saved it, or says which row is wrong."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from peoplekit import KEY
from slurmwright._base.values import BadValue
from slurmwright._features.people.roster_file import MOST_ROWS, read_sheet

ROWS = [
    {"username": "ada", "uid": "2001", "name": 'Lovelace, Zoë; "Ada"', "ssh_key": KEY, "grade": "1,0"},
    {"username": "bob.k", "uid": "", "name": "", "ssh_key": "", "grade": "two\nlines"},
]
PEOPLE = {"ada": (2001, ROWS[0]["name"], [KEY]), "bob.k": (None, "", [])}


def people_in(content):
    sheet = read_sheet(content.encode() if isinstance(content, str) else content)
    assert sheet.faults == []
    return {name: student[1:] for name, student in sheet.students.items()}


@given(
    columns=st.permutations(list(ROWS[0])),
    delimiter=st.sampled_from(",;\t"),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    spell=st.sampled_from([str.upper, str.title, lambda word: f" {word.replace('_', ' ')} "]),
    title=st.sampled_from([[], [["CS 231, spring; all usernames"]], [["sep=;"], []]]),
    gap=st.sampled_from([[], [[]], [[""] * 5]]),
)
def test_every_way_to_save_it_gives_the_same(
    columns, delimiter, ending, encoding, quoting, spell, title, gap
):
    file, (first, second) = io.StringIO(), ([row[column] for column in columns] for row in ROWS)
    writer = csv.writer(file, delimiter=delimiter, lineterminator="\n", quoting=quoting)
    writer.writerows([*title, map(spell, columns), *gap, first, *gap, second, *gap])
    assert people_in(file.getvalue().replace("\n", ending).encode(encoding)) == PEOPLE


def test_what_a_hand_types_is_taken():
    assert people_in("username, uid\n ada , 2001.0\nbob\nbob\n") == {
        "ada": (2001, "", []),
        "bob": (None, "", []),
    }
    assert people_in("username,name\nzoe,Zoe\u0308\u200c")["zoe"][1] == "Zoë"
    assert people_in("Username\nada") == {"ada": (None, "", [])}


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (",,Ada,", "has no username"),
        ("12345,,,", "cannot be a person's username"),
        ("Total,4003,,", "a row of totals"),
        ("Root,,,", "cannot be a person's username"),
        ("a b,,,", "is not a user's"),
        ("bob,2.001,,", "not a whole number"),
        ("bob,999,,", "not a whole number from 1000"),
        ("bob,64030,,", "keep for themselves"),
        ("bob,,a:b,", "in the column name, a colon"),
        ("bob,,Bob, Jr.,x", "more cells than the header"),
        ("bob,,,ssh-rsa AAAA", "not an SSH public key"),
        (f"bob,,{KEY},", "in another column"),
        ("Ada,,,", "row 3 has ada too"),
        ("ada,2002,,", "row 3 has ada too"),
        ("username,uid,name,ssh_key", "a second header"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_row(row, cause):
    [(number, fault)] = read_sheet(f"Title\nusername,uid,name,ssh_key\nada,,,\n\n{row}\n".encode()).faults
    assert number == 5
    assert cause in fault.cause


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no column named username"),
        (b"login,name\nada,Ada\n", "no column named username"),
        (b"username,UID,uid\n", "two columns named UID"),
        (b"username,name\nzoe,Zo\xeb\n", "line 2 is not UTF-8"),
        (b"PK\3\4\x14\0\xff", "a workbook"),
        (b'username,name\nada,"Ada\nbob,Bob\n', "row 2 is no CSV"),
        (b"username,name\nada,Ada\nbo", "cut off in row 3"),
        (b"username\n" + b"a\n" * (MOST_ROWS + 1), "more than 50,000 rows"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_file_that_is_no_roster_is_refused(content, cause):
    with pytest.raises(BadValue, match=cause):
        read_sheet(content)
