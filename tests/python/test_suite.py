"""The bundled scenarios."""

import dataclasses

import pytest
from support import PROTOCOLS

import hfisim as hs
from hfisim import _native, _suite

NAMES = list(_suite.bundled())


@pytest.mark.parametrize("name", NAMES)
def test_passes_with_any_seed(name):
    for seed in (None, 2, 3):
        result = hs.run(name, seed=seed)
        assert result.passed, result.failure


@pytest.mark.parametrize("name", NAMES)
def test_passes_on_the_rtl_unless_it_has_no_hfi(name):
    scenario = hs.load(name)
    has_hfi = (scenario.nic.kind or _native.protocols()[scenario.protocol]["default_nic"]) == "hfi"
    result = hs.run(scenario, "rtl")
    assert result.verdict == ("pass" if has_hfi else "skip"), result.failure


@pytest.mark.parametrize("name", NAMES)
def test_expectations_show_that_the_faults_took_effect(name):
    scenario = hs.load(name)
    assert scenario.description
    assert scenario.expect
    if scenario.faults:
        assert not hs.run(dataclasses.replace(scenario, faults=[])).passed, (
            "its [expect] must fail without its faults"
        )


@pytest.mark.parametrize("name", NAMES)
def test_saved_copy_is_the_same_scenario(name, tmp_path):
    scenario = hs.load(name)
    scenario.save(tmp_path / "copy.toml")
    copy = hs.load(tmp_path / "copy.toml")
    assert copy == scenario
    assert hs.run(copy).digest == hs.run(scenario).digest


def test_lost_nak_tells_its_story_in_order():
    story = hs.run("tid/lost-nak").story
    steps = ["drops EXPTID", "sequence error", "drops NAK", "ERR_CHK_GEN", "trims"]
    places = [next(at for at, line in enumerate(story) if step in line) for step in steps]
    assert places == sorted(places)
    assert len(story) <= 15


def test_every_protocol_has_some():
    missing = set(PROTOCOLS) - {hs.load(name).protocol for name in NAMES}
    assert not missing, "put a scenario of each in scenarios/suite/NAME/"


def test_a_clean_run_has_no_story_and_a_noisy_one_a_short_one():
    assert hs.run("tid/clean").story == []
    assert len(hs.run("fabric/noisy-link").story) <= 21
