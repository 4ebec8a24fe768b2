"""Test the RTL's tidflow check directly: arm a flow by hand, and inject packets at it."""

import hfisim as hs

with hs.Bench(backend="rtl") as bench:
    bench.add(hs.Stall(node=1, unit="host", duration="1ms"))  # so that only the NIC reacts
    nic = bench.nodes[1]
    nic.tidflows[5] = hs.Tidflow(flow_valid=1, gen=7, seq=100, keep_on_gen_err=1)

    errors = []
    for generation, sequence in [(7, 100), (6, 100), (7, 102)]:
        bench.inject("EXPTID", dst=1, flow=5, generation=generation, sequence=sequence, tidctrl=1)
        bench.run_for("5us")
        entry = nic.header_queue[-1]
        print(f"{entry.header}: {entry.rhf}")
        errors.append(entry.rhf.rcv_type_err)

    flow = nic.tidflows[5]
    print(flow)
    assert errors == [0, 4, 2], "in order, then a generation error, then a sequence error"
    assert (flow.gen_mismatch, flow.seq_mismatch) == (1, 1)
    assert bench.finish().passed
