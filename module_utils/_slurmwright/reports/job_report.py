"""What a job used, why it failed, or why it waits."""

from __future__ import annotations

import re

from ansible.module_utils._slurmwright.reports import arrays, command, text
from ansible.module_utils._slurmwright.reports.job_facts import JobReport, Report, read_report
from ansible.module_utils._slurmwright.reports.reasons import Waiting
from ansible.module_utils._slurmwright.reports.use import Use

_LABEL = 16
_CAN_START = {
    "yes": "Yes, by itself.",
    "no": "Not as things are.",
    "unknown": "That is not known.",
}


def _bar(label: str, percent: float | None, detail: str) -> str:
    return f"{text.fit(label, _LABEL):{_LABEL}} " + (
        "not measured" if percent is None else f"{text.bar(percent)}  {detail}"
    )


def _bars(job: JobReport, used: Use) -> list[str]:
    peak = used.peak_memory_mb
    lines = [
        _bar("CPU", used.cpu_percent, f"{job.cpus * (used.cpu_percent or 0) / 100:.1f} of {job.cpus} busy"),
        _bar(
            "Memory",
            100 * peak / job.memory_mb if peak and job.memory_mb else None,
            f"peak {text.size(peak or 0)} of {text.size(job.memory_mb)}",
        ),
    ]
    for gpu in used.gpus:
        memory = (
            f", {text.size(gpu.peak_memory_mb or 0)} of {text.size(gpu.memory_mb)}" if gpu.memory_mb else ""
        )
        label = f"{text.fit(gpu.node, _LABEL - 5 - len(str(gpu.gpu)))} GPU {gpu.gpu}"
        lines.append(_bar(label, gpu.percent, f"{text.fit(gpu.type, 8)}{memory}"))
    lines += [_bar("GPUs", None, "")] * (len(used.gpus) < job.gpus)
    if job.time_limit_seconds:
        spent = f"{text.duration(job.elapsed_seconds)} of {text.duration(job.time_limit_seconds)}"
        lines.append(_bar("Time", min(100 * job.elapsed_seconds / job.time_limit_seconds, 100), spent))
    return lines


def _heading(job: JobReport) -> list[str]:
    places = {"partition": job.partition, "account": job.account, "QOS": job.qos}
    holds = [text.count(job.cpus, "CPU"), f"{text.size(job.memory_mb)} of memory"]
    holds += [text.count(job.gpus, f"{'/'.join(job.gpu_types)} GPU".strip())] * bool(job.gpus)
    holds += [f"{text.count(job.shards, 'shard')} of a GPU"] * bool(job.shards)
    lines = [
        f"Job {text.fit(job.id, 22)} of {job.user}: {job.state}",
        f"Name:    {job.name}",
        *text.wrap(", ".join(f"{key} {value}" for key, value in places.items() if value), "In:      "),
    ]
    if job.started:
        lines += text.wrap(
            f"{', '.join(holds)} on {job.nodes}", "Holds:   " if not job.ended else "Held:    "
        )
        lines.append(f"Ran:     {text.duration(job.elapsed_seconds)} from {text.moment(job.started)}")
    elif job.waiting:
        limit = text.duration(job.time_limit_seconds) if job.time_limit_seconds else "unlimited time"
        lines += text.wrap(f"{', '.join(holds)}, for {limit}", "Asks:    ")
        lines += [f"Since:   {text.moment(job.submitted)}"] if job.submitted else []
    if job.earlier_endings:
        lines += text.wrap(f"earlier runs ended as {text.some(job.earlier_endings)}", "Before:  ")
    return lines + (text.wrap(job.output, "Output:  ") if job.output else [])


def _why_it_waits(waits: Waiting) -> list[str]:
    estimate = (
        f" Slurm expects it to start by {text.moment(waits.expected_start)}." if waits.expected_start else ""
    )
    return [
        *text.section(f"Why it waits ({text.fit(waits.reason, 60)})".removesuffix(" (None)"), waits.why),
        *text.section("Can it start?", [_CAN_START[waits.can_start] + estimate]),
    ]


def describe(report: Report) -> list[str]:
    lines = arrays.describe(report.array) if report.array else []
    for job in report.jobs:
        lines += [""] * bool(lines) + _heading(job)
        lines += ["", *_bars(job, job.use)] if job.use else []
        lines += _why_it_waits(job.waiting) if job.waiting else []
        lines += text.section("How it ended", [job.cause] if job.cause else [])
        lines += text.section("Advice", list(dict.fromkeys(job.advice)))
    return lines + text.section("Notes", report.notes)


def main() -> int:
    parser = command.parser_for("job-report", __doc__)
    parser.add_argument(
        "job", metavar="JOB", help="a job or a whole array, such as 123, or a task, such as 123_4"
    )
    options = parser.parse_args()
    # As people copy it from squeue or sacct.
    found = re.fullmatch(
        r"([1-9][0-9]{0,8}(?:[_+][0-9]{1,7})?)(?:_\[[-0-9,:%.]*\]?|_\*|\.[\w+]+)?", options.job.strip()
    )
    if found is None:
        parser.error(f"{text.fit(options.job, 20)!r} is no job's number. squeue --me lists yours.")

    def work() -> str:
        report = read_report(found[1])
        return command.as_json(report) if options.json else command.as_text(describe(report))

    return command.answer(parser.prog, work)
