"""Every planted bug still fits the code. The slow scripts/mutants shows that it is caught."""

import dataclasses
import runpy

import pytest
from support import ROOT

SCRIPT = runpy.run_path(str(ROOT / "scripts/mutants.py"))
MUTANTS = SCRIPT["all_mutants"]()


@pytest.mark.parametrize("mutant", MUTANTS.values(), ids=MUTANTS)
def test_a_patch_applies_and_is_in_the_manual(mutant):
    text = (ROOT / mutant.path).read_text()
    assert mutant.path.endswith(".cc")  # a header would make its build slow
    assert mutant.planted_in(text) != text
    assert f"`{mutant.name}`" in (ROOT / "docs/testing.md").read_text()


def test_every_part_has_its_bugs():
    parts = {name.partition("-")[0] for name in MUTANTS}
    assert parts == {"psm", "rudp", "rxd", "rxr", "ch3", "hfi", "usnic", "kernel"}
    assert len(MUTANTS) >= 25


def test_a_patch_applies_in_one_place_or_not_at_all():
    mutant = dataclasses.replace(next(iter(MUTANTS.values())), hunks=[" a\n-b\n+c\n"])
    assert mutant.planted_in("x\na\nb\nb\n") == "x\na\nc\nb\n"
    for text in ("x\na\nbb\n", "x\na\nb\nx\na\nb\n"):
        with pytest.raises(SCRIPT["MutantError"], match="does not apply"):
            mutant.planted_in(text)


def test_the_scratch_copy_has_all_that_the_build_reads(tmp_path):
    SCRIPT["copy_checkout"](tmp_path)
    assert "_native" in (tmp_path / "build/release/build.ninja").read_text()
