"""The docs say what the product does."""

import re
import shlex
from pathlib import Path

from command_line import ROOT, nnferry


def code_lines(page, language):
    blocks = re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
    return [line.strip() for block in blocks for line in block.splitlines()]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Each as the file and the anchor that it leads to."""
    found = re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / file).resolve() if file else page, anchor) for file, anchor in found]


def test_every_link_leads_somewhere():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "bindings/README.md"]
    broken = [
        (page.name, file.name, anchor)
        for page in pages
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    assert set(ROOT.glob("docs/*.md")) <= {file for file, _ in links(ROOT / "README.md")}


def test_the_operator_table_is_current():
    assert (ROOT / "docs/operators.md").read_text() == nnferry("operators"), "run ./dev docs"


def test_the_readme_commands_recognise_the_seven():
    Path("demo").symlink_to(ROOT / "demo")
    lines = code_lines("README.md", "sh")
    commands = [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("nnferry ")]
    printed = {command[0]: nnferry(*command) for command in commands}
    assert re.findall(r"\d\.\d+ +(\w+)", printed["run"])[0] == "seven"


def test_the_operator_guide_quotes_the_code():
    sources = [path for path in (ROOT / "src").rglob("*") if path.suffix in (".cpp", ".h")]
    written = {line.strip() for path in sources for line in path.read_text().splitlines()}
    quoted = set(code_lines("CONTRIBUTING.md", "cpp"))
    assert quoted
    assert quoted - written == set()
