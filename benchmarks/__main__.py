"""Prints the table of docs/performance.md."""

import argparse

from benchmarks import cluster, declared, rehearsal, runs
from benchmarks.timing import Row

_PARTS = {
    part.__name__: part
    for part in (
        runs.default,
        runs.everything,
        runs.dns,
        rehearsal.rehearsal,
        declared.limit,
        declared.render,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(_PARTS)}; default: all")
    parser.add_argument("--keep", action="store_true", help="leave the last lab, named bench, to profile on")
    args = parser.parse_args()
    if unknown := set(args.parts) - _PARTS.keys():
        parser.error(f"there is no part {', '.join(unknown)}")
    rows: list[Row] = []
    try:
        for name in args.parts or _PARTS:
            rows += _PARTS[name]()
    finally:
        print("| Work | Measured | Target | Met |\n|---|---|---|---|")
        for row in rows:
            print(f"| {row.work} | {row.figure} | {row.target} | {'yes' if row.is_met else 'no'} |")
        if not args.keep and args.parts != ["render"]:
            cluster.clean_up()


main()
