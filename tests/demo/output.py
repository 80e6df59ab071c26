"""Demo output: colored text and a progress bar on a terminal, plain lines otherwise."""

import os
import sys
import textwrap
from collections.abc import Sequence
from itertools import groupby

BOLD, DIM, RED, GREEN, CYAN = "1", "2", "31", "32", "36"
CELL_UPDATED, CELL_CRASHING, CELL_STARTING, CELL_OUTDATED = "█", "X", "▒", "·"
CELL_COLORS = {CELL_UPDATED: GREEN, CELL_CRASHING: RED, CELL_STARTING: CYAN, CELL_OUTDATED: DIM}
LEGEND = (
    f"One cell per node: {CELL_UPDATED} new release, {CELL_STARTING} starting, {CELL_CRASHING} crashing, "
    f"{CELL_OUTDATED} previous release."
)
NODES_PER_LOGGED_BAR = 15
IS_TERMINAL = sys.stdout.isatty() and os.environ.get("TERM") != "dumb"


def apply_color(color: str, text: str) -> str:
    return f"\033[{color}m{text}\033[0m" if IS_TERMINAL and not os.environ.get("NO_COLOR") else text


def print_heading(text: str) -> None:
    print("\n" + apply_color(BOLD, text), flush=True)


def print_text(text: str) -> None:
    print(textwrap.indent(text.rstrip(), "  "), flush=True)


def print_command(command_line: str, command_output: str) -> None:
    print_text(apply_color(CYAN, f"$ {command_line}"))
    print_text(textwrap.indent(command_output, "  "))


def print_success(text: str) -> None:
    print_text(apply_color(GREEN, f"✔ {text}"))


def print_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    header, *lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    print_text("\n".join([apply_color(DIM, header), *lines]))


class ProgressBar:
    """Shows one cell per node below `caption`.

    On a terminal, each update redraws the bar. Otherwise, a line is printed for every NODES_PER_LOGGED_BAR updated
    nodes, and when pods start or stop crashing.
    """

    def __init__(self, caption: str) -> None:
        print_text(caption)
        self.line = self.last_logged_line = ""
        self.log_key: tuple[int, bool] | None = None

    def update(self, cells: Sequence[str]) -> None:
        runs = groupby(sorted(cells, key=list(CELL_COLORS).index))
        bar = "".join(apply_color(CELL_COLORS[cell], "".join(run)) for cell, run in runs)
        self.line = f"  [{bar}] {cells.count(CELL_UPDATED):2}/{len(cells)}"
        log_key = (cells.count(CELL_UPDATED) // NODES_PER_LOGGED_BAR, CELL_CRASHING in cells)
        if IS_TERMINAL:
            print("\r" + self.line, end="", flush=True)
        elif self.log_key not in (None, log_key):
            self.log_line()
        self.log_key = log_key

    def log_line(self) -> None:
        if self.line != self.last_logged_line:
            print(self.line, flush=True)
        self.last_logged_line = self.line

    def close(self) -> None:
        if IS_TERMINAL:
            print(flush=True)
        else:
            self.log_line()
