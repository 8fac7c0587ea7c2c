"""The docs say what the product does."""

import re
import shlex
from pathlib import Path

from command_line import ROOT, nnferry


def code_lines(page, language):
    blocks = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
    return [line.strip() for block in blocks for line in block.splitlines()]


def test_the_operator_table_is_current():
    assert (ROOT / "docs/operators.md").read_text() == nnferry("operators"), "run ./dev docs"


def test_the_readme_commands_recognise_the_seven():
    Path("demo").symlink_to(ROOT / "demo")
    commands = [shlex.split(line)[1:] for line in code_lines("README.md", "sh") if line.startswith("nnferry ")]
    printed = {command[0]: nnferry(*command) for command in commands}
    assert re.findall(r"\d\.\d+ +(\w+)", printed["run"])[0] == "seven"


def test_the_operator_guide_quotes_the_code():
    sources = [path for path in (ROOT / "src").rglob("*") if path.suffix in (".cpp", ".h")]
    written = {line.strip() for path in sources for line in path.read_text().splitlines()}
    quoted = set(code_lines("docs/adding-an-operator.md", "cpp"))
    assert quoted
    assert quoted - written == set()
