"""What the README and the manual show is what the product does."""

import doctest
import re
import runpy
import shlex
from pathlib import Path

import pytest

import hfisim as hs
from hfisim import _native

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(language, *pages):
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.DOTALL | re.MULTILINE)
    return [
        pytest.param(block, id=page.name)
        for page in pages
        for block in pattern.findall(page.read_text())
    ]


def follow(console, cli):
    assert console.startswith("$ hfisim ")
    for step in re.split(r"^\$ hfisim ", console, flags=re.MULTILINE)[1:]:
        command, _, output = step.partition("\n")
        printed = cli(*shlex.split(command)).stdout
        assert doctest.OutputChecker().check_output(output, printed, doctest.ELLIPSIS), printed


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
    follow(shown, cli)


def test_the_tutorial_can_be_followed(cli):
    text = (ROOT / "docs/tutorial.md").read_text()
    steps = re.findall(r"^```(console|toml) ?(.*?)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    assert len(steps) > 5
    for language, name, block in steps:
        if language == "toml":
            (cli.folder / name).write_text(block)
        else:
            follow(block, cli)


def test_the_page_of_events_is_up_to_date():
    page = runpy.run_path(str(ROOT / "scripts/generate_events.py"))["page"]()
    assert (ROOT / "docs/events.md").read_text() == page, "run scripts/generate_events.py"


def test_the_catalogue_has_every_event_that_is_declared_by_name():
    sources = [path for part in ("driver", "host", "model") for path in (ROOT / part).rglob("*.cc")]
    declared = {
        name
        for source in sources
        for name in re.findall(r"EventKind \w+\s*=?\s*\{\s*([^,]*),", source.read_text())
    }
    assert len(declared) > 50
    assert declared <= {f'"{name}"' for name, _, _ in _native.events()}


def test_a_script_and_a_bench_on_a_scenario_with_rules_of_its_own(capsys):
    scenario = hs.Scenario(
        traffic=[hs.Message(src=0, dst=1, size="1MiB")],
        faults=[hs.Drop(opcode="EXPTID", nth=4), hs.Drop(opcode="NAK", nth=1)],
    )

    def lose_first_generation(packet: hs.Packet) -> hs.Fault | None:
        return hs.Drop() if packet.opcode == "EXPTID" and packet.generation == 0 else None

    assert hs.run(scenario, on_packet=lose_first_generation).passed
    with hs.Bench(scenario) as bench:
        bench.run_until(opcode="NAK")
        print(bench.nodes[1].tidflows[0], bench.nodes[1].header_queue[-1].rhf)
        assert bench.finish().passed
    assert re.match(r"tidflow 0x.* of generation 1.* RHF 0x.*expected", capsys.readouterr().out)


def test_the_packages_own_example_runs():
    assert tuple(doctest.testmod(hs)) == (0, 3)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
