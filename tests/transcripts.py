"""Run the terminal sessions that a Markdown page shows, and compare their output with the page.

A page may have two kinds of code block:

- A `console` block has commands after `$ `, each followed by its output. A line `...` stands for
  any number of omitted lines. A command may fail only if the next command is `echo $?`.
- A block with a file name after its language, such as `python centroid.py`, shows that file.

All commands of a page run in one shell, so `cd` lasts.
"""

import difflib
import os
import re
import subprocess
import sys
from pathlib import Path

CODE_BLOCK = re.compile(r"^```(?P<kind>[^\n]*)\n(?P<body>.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
OMITTED = "..."
END_OF_OUTPUT = "end of output:"

TIME = r"\d{4}-\d\d-\d\dT[\d:+-]+"
# mlf starts its messages with the time, except on a terminal, which is what the pages show.
LOG_PREFIX = re.compile(rf"^{TIME} ")
VARIES_BY_RUN = re.compile(rf"{TIME}|version-[0-9a-f]{{8}}|\b[\d.]+ s\b")
DECIMAL = re.compile(r"[+-]?\d+\.\d+")
PERCENT_TOLERANCE, FRACTION_TOLERANCE = 1.0, 0.02


class Shell:
    """A bash process that has `mlf` and `python` from the tests' environment."""

    def __init__(self, folder):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        self.process = subprocess.Popen(
            ["bash"],
            cwd=folder,
            env=os.environ | {"PATH": path},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )

    def run(self, command):
        """Return the command's lines of output and its exit status."""
        self.process.stdin.write(
            f"{{ {command}\n}} < /dev/null\n"
            f"status=$?; echo {END_OF_OUTPUT}$status; (exit $status)\n"
        )
        self.process.stdin.flush()
        lines = []
        for line in self.process.stdout:
            if END_OF_OUTPUT in line:
                return lines, int(line.partition(END_OF_OUTPUT)[2])
            lines.append(LOG_PREFIX.sub("", line).rstrip())
        raise AssertionError(f"the shell ended at: {command}\n" + "\n".join(lines))

    def close(self):
        self.process.communicate()


def wording(line):
    """Return the line without its decimal numbers, times, version names and column widths."""
    line = DECIMAL.sub("#", VARIES_BY_RUN.sub("*", line))
    return " ".join(re.sub("--+", "--", line).split())


def is_close(shown, printed):
    """Allow for rounding that differs between processors. A percentage has one decimal."""
    is_percentage = len(shown.partition(".")[2]) == 1
    tolerance = PERCENT_TOLERANCE if is_percentage else FRACTION_TOLERANCE
    return abs(float(shown) - float(printed)) <= tolerance


def is_same_line(shown, printed):
    numbers = (DECIMAL.findall(VARIES_BY_RUN.sub("", line)) for line in (shown, printed))
    return wording(shown) == wording(printed) and all(map(is_close, *numbers))


def matches(shown, printed):
    """Say whether the lines on a page agree with the lines that a command printed."""
    if not shown:
        return not printed
    if shown[0] == OMITTED:
        return any(matches(shown[1:], printed[start:]) for start in range(len(printed) + 1))
    return bool(printed) and is_same_line(shown[0], printed[0]) and matches(shown[1:], printed[1:])


def refreshed(shown, printed):
    """Return the printed lines, with `...` in place of those that the page omits."""
    matcher = difflib.SequenceMatcher(
        None, [wording(line) for line in shown], [wording(line) for line in printed], autojunk=False
    )
    lines = []
    for _, shown_start, shown_end, start, end in matcher.get_opcodes():
        old, new = shown[shown_start:shown_end], printed[start:end]
        if old.count(OMITTED) == 1 and len(new) >= len(old) - 1:
            n_before, n_after = old.index(OMITTED), old[::-1].index(OMITTED)
            new[n_before : len(new) - n_after] = [OMITTED]
        lines += new
    return lines


def replay(text, folder, before=None):
    """Run a page's commands in `folder`. Return the page with their output, and the differences.

    `before` maps a command to a function that does what the page asks of the reader just before it,
    such as editing a workbook. The function gets the shell's current folder.
    """
    shell, before, differences = Shell(folder), dict(before or {}), []

    def current_folder():
        return Path(shell.run("pwd")[0][0])

    def compare(source, shown, printed, agree):
        if not agree:
            difference = difflib.unified_diff(shown, printed, "page", source, lineterm="")
            differences.append("\n".join(difference))

    def replay_command(match):
        command, shown = match[1], match[2].splitlines()
        if command in before:
            before.pop(command)(current_folder())
        printed, status = shell.run(command)
        shows_status = match.string.startswith("$ echo $?\n", match.end())
        assert status == 0 or shows_status, "\n".join([command, *printed])
        compare(command, shown, printed, matches(shown, printed))
        return "".join(f"{line}\n" for line in [f"$ {command}", *refreshed(shown, printed)])

    def replay_block(match):
        kind, body = match["kind"], match["body"]
        if kind == "console":
            assert body.startswith("$ "), f"a console block must start with a command:\n{body}"
            return f"```{kind}\n{COMMAND.sub(replay_command, body)}```"
        name = kind.partition(" ")[2]
        assert name, f"this block is neither run nor compared with a file:\n{match[0]}"
        content = (current_folder() / name).read_text("utf-8")
        compare(name, body.splitlines(), content.splitlines(), body == content)
        return f"```{kind}\n{content}```"

    try:
        text = CODE_BLOCK.sub(replay_block, text)
    finally:
        shell.close()
    assert not before, f"the page lacks these commands: {list(before)}"
    return text, differences
