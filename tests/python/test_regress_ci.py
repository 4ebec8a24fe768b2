"""The fixed regression that every change must pass."""

import pytest
from support import PROTOCOLS

MODEL_SEEDS = 3000
RTL_SEEDS = 300


@pytest.mark.parametrize(("backend", "seeds"), [("model", MODEL_SEEDS), ("rtl", RTL_SEEDS)])
def test_the_first_seeds_pass(cli, backend, seeds):
    done = cli("regress", f"--seeds=0:{seeds}", f"--backend={backend}", "--out=out")

    assert done.returncode == 0, done.stdout + done.stderr
    found = cli.json("regress", "--out=out")
    assert (found["passed"], found["skipped"]) == (seeds, 0)
    assert backend == "rtl" or all(found["faults"].values()), found["faults"]
    assert set(found["protocols"]) == set(PROTOCOLS)
