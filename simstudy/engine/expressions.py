"""Expressions for pandas' `eval`, taken a step at a time so that no step acts on the noise of another."""

import ast
import io
import tokenize
from typing import Any

import numpy as np
import pandas as pd

from simstudy.settings import without_noise


def names_in(expression: str) -> set[str]:
    return {node.id for node in ast.walk(_parsed(expression)) if isinstance(node, ast.Name)}


def evaluate(expression: str, cells: list[dict[str, Any]]) -> list[Any]:
    """Its value in each cell."""
    steps = _Steps(pd.DataFrame(cells, index=range(len(cells))))
    return steps.values(steps.visit(_parsed(expression))).tolist()


def _parsed(expression: str) -> ast.expr:
    """For pandas, & and | bind as loosely as `and` and `or`."""
    tokens = tokenize.generate_tokens(io.StringIO(expression.strip()).readline)
    words = [{"&": "and", "|": "or"}.get(token.string, token.string) for token in tokens]
    return ast.parse(" ".join(words).strip(), mode="eval").body


class _Steps(ast.NodeTransformer):
    """Replaces each operation, innermost first, by a new column of the table."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.table = table

    def values(self, node: ast.expr) -> "pd.Series[Any]":
        found: Any = self.table.eval(ast.unparse(node), engine="python", local_dict={}, global_dict={})
        return pd.Series(found, index=self.table.index)

    def visit_List(self, node: ast.expr) -> ast.expr:
        return node  # pandas takes no columns in a list

    visit_Tuple = visit_List

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        if isinstance(node.op, ast.BitXor):
            raise SyntaxError("write a power with **, not with ^")
        self.generic_visit(node)
        left, right = self.values(node.left), self.values(node.right)
        if {left.dtype.kind, right.dtype.kind} not in ({"f"}, {"f", "i"}):
            return self._column(self.values(node))
        a, b = (f"({ast.unparse(side)})" for side in (node.left, node.right))
        if isinstance(node.op, ast.FloorDiv | ast.Mod):
            whole = f"floor({a} / {b})"
            exact: ast.expr = self.visit(
                _parsed(f"{a} - {b} * {whole}" if isinstance(node.op, ast.Mod) else whole)
            )
            return exact
        # The noise of a sum is that of its terms, which may be far larger than it.
        return self._column(self.values(node), left.abs() if isinstance(node.op, ast.Add | ast.Sub) else 0.0)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        function = {"round": round, "min": min, "max": max}.get(ast.unparse(node.func))
        if function is None or node.keywords:
            return self._column(self.values(node))
        rows = zip(*(self.values(each).tolist() for each in node.args), strict=True)
        return self._column([_applied(function, row) for row in rows])

    def _column(self, values: Any, scale: Any = 0.0) -> ast.Name:
        name = f"_step_{self.table.shape[1]}"
        self.table[name] = list(map(without_noise, values, np.broadcast_to(scale, len(self.table))))
        return ast.Name(name)


def _applied(function: Any, arguments: tuple[Any, ...]) -> Any:
    """A cell that `where` excludes may hold an infinite value, which `round` would refuse."""
    return arguments[0] if function is round and not np.isfinite(arguments[0]) else function(*arguments)
