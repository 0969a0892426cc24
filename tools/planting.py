"""Has mutmut think up faults for a file, and plants one in the running process."""

import ast
import gc
import re
from collections.abc import Iterator
from pathlib import Path
from types import FunctionType
from typing import NamedTuple

import libcst
from mutmut.mutation.file_mutation import create_mutations

# Text that is given to one of these is for people to read.
_MESSAGE_CALLS = re.compile(r"print|.*\.(fail_json|warn|exit)|.*(Error|Failure|Failed)")
_MESSAGE_KEYWORDS = ("help", "description")


class Mutant(NamedTuple):
    # Such as "main" or "Writer.add".
    function: str
    # Those of the statement that holds the fault.
    lines: range
    # The function's source, without and with the fault.
    sound: str
    faulty: str


def mutants_of(path: Path) -> Iterator[Mutant]:
    # mutmut passes over a function that has a decorator.
    source = re.sub(r"(?m)^( *)@(?=[\w.]+(\(.*\))?$)", r"\1#", path.read_text())
    tree, lines = ast.parse(source), source.splitlines(keepends=True)
    functions, wording = _functions(tree), list(_wording(tree))
    statements = [_lines_of(node) for node in ast.walk(tree) if isinstance(node, ast.stmt)]
    module, mutations, _, _ = create_mutations(str(path), source)
    for mutation in mutations:
        node, span = mutation.original_node, mutation.source_span
        assert span
        # A single word, such as a key, is not wording even inside a message.
        is_text = isinstance(node, libcst.SimpleString) and not node.raw_value.isidentifier()
        if is_text and any(start <= (span.start_line, span.start_column) < end for start, end in wording):
            continue
        for name in (name for name in functions if span.start_line in functions[name]):
            first, last = functions[name][0], functions[name][-1]
            before = (
                "".join(lines[first - 1 : span.start_line - 1])
                + lines[span.start_line - 1][: span.start_column]
            )
            after = lines[span.end_line - 1][span.end_column :] + "".join(lines[span.end_line : last])
            statement = min((each for each in statements if span.start_line in each), key=len)
            faulty = before + module.code_for_node(mutation.mutated_node) + after
            yield Mutant(name, statement, "".join(lines[first - 1 : last]), faulty)


def _lines_of(node: ast.stmt) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)


def _functions(tree: ast.Module) -> dict[str, range]:
    owners = {"": tree.body} | {f"{n.name}.": n.body for n in tree.body if isinstance(n, ast.ClassDef)}
    return {
        prefix + node.name: _lines_of(node)
        for prefix, body in owners.items()
        for node in body
        if isinstance(node, ast.FunctionDef)
    }


def _wording(tree: ast.Module) -> Iterator[tuple[tuple[int, int], tuple[int, int]]]:
    """Where each message starts and ends, as a line and a column."""
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
        texts = [keyword.value for keyword in call.keywords if keyword.arg in _MESSAGE_KEYWORDS]
        if _MESSAGE_CALLS.fullmatch(ast.unparse(call.func)):
            texts += [*call.args, *(keyword.value for keyword in call.keywords if keyword.arg == "msg")]
        for text in texts:
            yield (text.lineno, text.col_offset), (text.end_lineno or 0, text.end_col_offset or 0)


def loaded_functions(path: Path) -> list[FunctionType]:
    """Under whatever name the file was imported, and whatever wraps them."""
    filename = str(path.resolve())
    return [f for f in gc.get_objects() if type(f) is FunctionType and f.__code__.co_filename == filename]


def plant(mutant: Mutant, loaded: list[FunctionType]) -> None:
    # The `if` lets a method keep its indentation.
    definition = f"if True:\n{mutant.faulty}" if "." in mutant.function else mutant.faulty
    for function in (function for function in loaded if function.__code__.co_qualname == mutant.function):
        made: dict[str, FunctionType] = {}
        exec(f"from __future__ import annotations\n{definition}", function.__globals__, made)
        for part in ("__code__", "__defaults__", "__kwdefaults__"):
            setattr(function, part, getattr(made[mutant.function.rpartition(".")[2]], part))
