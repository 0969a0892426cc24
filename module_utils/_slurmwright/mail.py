"""slurmctld's MailProg: hands a job's mail to the site's relay, with the job's report in the body."""

from __future__ import annotations

import json
import os
import re
import signal
import smtplib
import socket
import ssl
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from email.message import EmailMessage
from email.utils import formatdate, make_msgid

from ansible.module_utils._slurmwright.reports import command, job_facts, job_report
from ansible.module_utils._slurmwright.system import STATE
from ansible.module_utils._slurmwright.typed_dicts.mail import MailSettings

_SETTINGS = STATE / "mail.json"
# slurmctld ends its MailProg after two minutes.
_SECONDS = 25
_ADDRESS = re.compile(r"[\w.+'=-]+(@[A-Za-z0-9.-]+)?", re.ASCII)
# slurmctld sets these for the mail. Each release has most of them.
_FACTS = {
    "Job": "SLURM_JOB_ID",
    "Name": "SLURM_JOB_NAME",
    "Cluster": "SLURM_CLUSTER_NAME",
    "Event": "SLURM_JOB_MAIL_TYPE",
    "State": "SLURM_JOB_STATE",
    "Exit code": "SLURM_JOB_EXIT_CODE2",
    "Highest exit code": "SLURM_JOB_EXIT_CODE_MAX",
    "Ended by signal": "SLURM_JOB_TERM_SIGNAL_MAX",
    "Waited": "SLURM_JOB_QUEUED_TIME",
    "Ran": "SLURM_JOB_RUN_TIME",
    "Nodes": "SLURM_JOB_NODELIST",
    "Partition": "SLURM_JOB_PARTITION",
    "Account": "SLURM_JOB_ACCOUNT",
    "Folder": "SLURM_JOB_WORK_DIR",
    "Output": "SLURM_JOB_STDOUT",
}
_SUMMARY = "Slurm Array Summary"
_ENDINGS = ("Ended", "Failed")
# slurmctld sends the mail before the job's last record has reached the database.
_WAIT_SECONDS, _REPORT_SECONDS = 20, 40


def sender_of(settings: MailSettings) -> str:
    return settings["sender"] or f"slurm@{socket.getfqdn()}"


@contextmanager
def connection(settings: MailSettings) -> Iterator[smtplib.SMTP]:
    relay, trust = settings["relay"], ssl.create_default_context()
    if settings["certificates"]:
        trust.load_verify_locations(cadata=settings["certificates"])
    if relay["tls"] == "always":
        server: smtplib.SMTP = smtplib.SMTP_SSL(relay["host"], relay["port"], timeout=_SECONDS, context=trust)
    else:
        server = smtplib.SMTP(relay["host"], relay["port"], timeout=_SECONDS)
    with server:
        server.ehlo_or_helo_if_needed()
        if relay["tls"] == "if offered" and server.has_extn("starttls"):
            server.starttls(context=trust)
            server.ehlo_or_helo_if_needed()
        yield server


def _one_line(text: str) -> str:
    """A job's name is whatever its owner typed."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _give_up(*_: object) -> None:
    raise RuntimeError(f"Slurm gave no answer in {_REPORT_SECONDS} s")


def report_on(subject: str, job: Mapping[str, str]) -> list[str]:
    """job-report's lines, for a job that has ended. Whatever goes wrong here, the mail is still sent."""
    if job.get("SLURM_JOB_MAIL_TYPE") not in _ENDINGS:
        return []
    signal.signal(signal.SIGALRM, _give_up)
    signal.alarm(_REPORT_SECONDS)
    try:
        wanted = job["SLURM_JOB_ID"]
        if array := job.get("SLURM_ARRAY_JOB_ID"):
            is_whole = subject.startswith(_SUMMARY)
            wanted = array if is_whole else f"{array}_{job['SLURM_ARRAY_TASK_ID']}"
        deadline = time.monotonic() + _WAIT_SECONDS
        while not job_facts.is_on_record(wanted) and time.monotonic() < deadline:
            time.sleep(2)
        return command.as_text(job_report.describe(job_facts.read_report(wanted))).splitlines()
    except Exception as error:
        return [f"There is no report on it: {_one_line(str(error))}"]
    finally:
        signal.alarm(0)


def compose(
    subject: str, to: list[str], sender: str, job: Mapping[str, str], report: list[str]
) -> EmailMessage:
    message = EmailMessage()
    # A header's parser would decode what looks like an encoded word, line breaks and all.
    message["Subject"] = _one_line(subject).replace("=?", "= ?")
    message["From"], message["To"], message["Date"] = sender, ", ".join(to), formatdate(localtime=True)
    message["Message-ID"], message["Auto-Submitted"] = (
        make_msgid(domain=sender.partition("@")[2]),
        "auto-generated",
    )
    lines = [
        f"{title}: {_one_line(job[name])}"
        for title, name in _FACTS.items()
        if job.get(name, "") not in ("", "(null)")
    ]
    if subject.startswith(_SUMMARY):
        # These are the last task's.
        lines = [line for line in lines if not line.startswith(("State:", "Exit code:", "Nodes:", "Output:"))]
    message.set_content("\n".join([*report, "", *lines]).strip())
    return message


def main() -> int:
    if len(sys.argv) != 4 or sys.argv[1] != "-s":
        print("usage: slurmwright-mail -s SUBJECT ADDRESS[,ADDRESS...]", file=sys.stderr)
        return 2
    to = [address.strip() for address in sys.argv[3].split(",")]
    try:
        if not all(map(_ADDRESS.fullmatch, to)):
            raise ValueError("that is no list of mail addresses")
        settings: MailSettings = json.loads(_SETTINGS.read_bytes())
        sender = sender_of(settings)
        message = compose(sys.argv[2], to, sender, os.environ, report_on(sys.argv[2], os.environ))
        with connection(settings) as server:
            if refused := server.send_message(message, sender, to):
                raise smtplib.SMTPRecipientsRefused(refused)
    except (OSError, ValueError) as error:
        # slurmctld logs this.
        print(f"The mail to {_one_line(sys.argv[3])} was not sent: {error}", file=sys.stderr)
        return 1
    return 0
