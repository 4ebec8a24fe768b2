"""What the README and the manual show is what the product does."""

import doctest
import re
import shlex
from pathlib import Path

import pytest

import hfisim as hs

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(language, *pages):
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.DOTALL | re.MULTILINE)
    return [
        pytest.param(block, id=page.name)
        for page in pages
        for block in pattern.findall(page.read_text())
    ]


@pytest.mark.parametrize("code", blocks("python", *PAGES))
def test_python_examples_run(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "assert" in code
    exec(code, {})


@pytest.mark.parametrize("text", blocks("toml", *PAGES))
def test_example_scenarios_pass(text, cli):
    done = cli.run_text(text)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("shown", blocks("console", PAGES[0], ROOT / "docs/commands.md"))
def test_commands_print_what_is_shown(shown, cli):
    command, _, output = shown.partition("\n")
    printed = cli(*shlex.split(command)[2:]).stdout
    assert doctest.OutputChecker().check_output(output, printed, doctest.ELLIPSIS), printed


def test_the_packages_own_example_runs():
    assert tuple(doctest.testmod(hs)) == (0, 3)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
