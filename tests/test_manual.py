"""The README and the docs say what the product does."""

import re
from pathlib import Path

import pytest

from making import cli

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def test_the_readmes_sweep_prints_the_readmes_table(corpora, tmp_path, monkeypatch):
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL))
    monkeypatch.chdir(tmp_path)
    Path("sweep.toml").write_text(blocks["toml"])
    shown = blocks["console"].partition("$ cotrain run\n")[2].splitlines()
    printed = [line.rstrip() for line in cli("run", "--serial").stdout.splitlines()]
    assert len(shown) > 2 and printed[: len(shown)] == shown


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!http)([^)\s]+)\)", page.read_text()):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists() and (not anchor or anchor in anchors(target)), link


def test_the_page_of_notes_lists_every_code_and_no_other():
    sources = [*ROOT.glob("cotrain*/**/*.py"), *ROOT.glob("*/cotrain_*/**/*.py")]
    text = "".join(path.read_text(encoding="utf-8") for path in sources)
    used = set(re.findall(r'\bNote\(\s*"([a-z-]+)"', text))
    first_cells = re.findall(r"^\| (`[^|]*)", (ROOT / "docs/notes.md").read_text(), re.MULTILINE)
    assert set(re.findall("`(.*?)`", " ".join(first_cells))) == used
