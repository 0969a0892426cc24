"""Whatever a user has typed stays text, and fits."""

import csv
import json

import pytest
from ansible.module_utils._slurmwright.reports import command, job_facts, job_report, status, text, usage
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from reportkit import node, pending, queued

TYPED = st.text(st.sampled_from("a |,=@\n\r\x1b[漢\u202e\x9b%{}'\"\\"), max_size=200)


@settings(max_examples=40, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(TYPED)
def test_no_name_breaks_a_report(answers, typed):
    answers.nodes = [node(StateComplete="idle+drain", Reason=typed)]
    for job in (
        queued(Name=typed, Account=typed, STDOUT=typed),
        pending("Dependency", Name=typed, Dependency=typed),
    ):
        answers.queue = [job]
        report = job_facts.read_report("7")
        assert json.loads(command.as_json(report))["jobs"][0]["name"] == typed
        lines = job_report.describe(report) + status.describe(status.read_status(), 20)
        for line in command.as_text(lines).splitlines():
            assert line.isprintable()
            assert len(line) + line.count("漢") <= 80


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1"])
def test_a_spreadsheet_runs_no_name(name):
    sheet = usage.as_csv(usage.Usage(0, 1, "account", [usage.Total(name, 1.5, 2, 3)]))
    row = list(csv.reader(sheet.splitlines()))[1]
    assert (row[0][0], row[1:4]) == ("'", ["1.5000", "2.0000", "3"])


def test_a_table_gives_up_text_and_keeps_its_numbers():
    lines = text.table(["NAME", "HOURS"], [["x" * 200, "1,234,567.00"]], [1])
    assert lines[1] == "x" * 63 + "...  1,234,567.00"


@pytest.mark.parametrize(("seconds", "option"), [(59, "0:01:00"), (3659, "1:00:00"), (90000, "1-1:00:00")])
def test_a_time_to_ask_for_is_rounded_down(seconds, option):
    assert text.time_option(seconds) == f"--time={option}"
