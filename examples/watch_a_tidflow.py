"""Stop at a NAK, and look at what the NIC and the host have made of the loss."""

import hfisim as hs

scenario = hs.Scenario(
    traffic=[hs.Message(src=0, dst=1, size="128KiB")],
    faults=[hs.Drop(opcode="EXPTID", sequence=3, attempt=1)],
)
with hs.Bench(scenario) as bench:
    nak = bench.run_until(opcode="NAK")
    receiver = bench.nodes[1]
    report = next(entry for entry in receiver.header_queue if entry.rhf.rcv_type_err)
    flow = receiver.tidflows[0]
    print(f"{report.header}: {report.rhf}", nak, flow, sep="\n")

    assert report.header.sequence == 4
    assert (flow.gen, flow.seq) == (nak.restart_gen, 3)
    assert bench.finish().passed
