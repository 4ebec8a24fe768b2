"""One test for every backend: pytest --hfisim-backend model --hfisim-backend udp examples."""

import pytest

import hfisim as hs
from pytest_hfisim import Hfisim


@pytest.mark.parametrize("opcode", ["LONG_RTS", "LONG_CTS", "EXPTID", "EXPTID_COMPLETION"])
def test_a_transfer_survives_one_loss(hfisim: Hfisim, opcode: str) -> None:
    scenario = hs.Scenario(
        host=hs.Host(timer_scale=0.1),
        traffic=[hs.Message(src=0, dst=1, size="128KiB")],
        faults=[hs.Drop(opcode=opcode, nth=1)],
    )
    result = hfisim.run(scenario)
    assert result.passed, result.failure


def test_a_nak_takes_a_new_generation(hfisim: Hfisim) -> None:
    bench = hfisim.bench("tid/lost-packet")  # skipped on a real NIC, whose time cannot stop
    nak = bench.run_until(opcode="NAK")
    assert bench.nodes[1].tidflows[0].gen == nak.restart_gen == 1
    assert bench.finish().passed
