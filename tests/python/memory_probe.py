"""Prints how much 1,000 runs, half of them abandoned midway, grow a warmed-up process."""

import ctypes
import gc
import json
import sys
from pathlib import Path

import hfisim as hs

MALLINFO_MAPPED, MALLINFO_IN_USE = 4, 7


class Mallinfo(ctypes.Structure):
    _fields_ = (("words", ctypes.c_size_t * 10),)


mallinfo = ctypes.CDLL(None).mallinfo2
mallinfo.restype = Mallinfo
passing = hs.load("tid/lost-nak")
abandoned = hs.load("tid/lost-nak")
abandoned.faults = [hs.Corrupt(opcode="EXPTID", nth=2, undetected=True)]


def size_after(pairs):
    for seed in range(pairs):
        assert hs.run(passing, seed=seed).passed
        assert not hs.run(abandoned, seed=seed).passed
    sys._clear_type_cache()  # it keeps up to 4,096 names alive
    gc.collect()
    resident = Path("/proc/self/status").read_text().partition("VmRSS:")[2].split()[0]
    heap = mallinfo().words
    return {
        "heap_bytes": heap[MALLINFO_MAPPED] + heap[MALLINFO_IN_USE],
        "resident_kib": int(resident),
    }


warm, final = size_after(50), size_after(500)
print(json.dumps({name: final[name] - warm[name] for name in warm}))
