"""The RHF and the tidflow entry, as fields and in words."""

import dataclasses
import functools
import operator
from collections.abc import Callable
from dataclasses import dataclass

from hfisim import _native
from hfisim._errors import InputError

_RECEIVE_TYPES = {0: "expected", 1: "eager", 2: "IB", 3: "error", 4: "bypass"}
# By receive type and code.
_TYPE_ERRORS = {
    (0, 2): "flow sequence error",
    (0, 4): "flow generation error",
    (3, 1): "OpCodeErr",
    (3, 2): "KHdrMinLenErr",
    (3, 3): "KHdrHCRCErr",
    (3, 4): "KHdrKVerErr",
    (3, 5): "ContextErr",
    (3, 6): "KHdrTIDErr",
}
_ERROR_FLAGS = {
    "khdr_len_err": "KHdrLenErr",
    "dc_unc_err": "DcUncErr",
    "dc_err": "DcErr",
    "tid_err": "TIDErr",
    "len_err": "LenErr",
    "ecc_err": "EccErr",
    "icrc_err": "ICRCErr",
}
_PARKED_GENERATION = 0xFFFFF


@functools.cache
def _masks(decode: Callable[[int], dict[str, int]]) -> dict[str, int]:
    """Each field's bits, as the engine's decoder shows them."""
    return {
        name: sum(1 << bit for bit in range(64) if decode(1 << bit)[name]) for name in decode(0)
    }


def _encode(fields: dict[str, int], decode: Callable[[int], dict[str, int]]) -> int:
    word = 0
    for name, mask in _masks(decode).items():
        unit = mask & -mask
        if not 0 <= operator.index(fields[name]) <= mask // unit:
            raise InputError(f"{name} = {fields[name]}: expected 0 to {mask // unit}")
        word |= fields[name] * unit
    return word


@dataclass(frozen=True, kw_only=True)
class Rhf:
    """The receive header flags. `int()` gives the word, and `str()` says what it means."""

    pkt_len_dw: int
    rcv_type: int
    use_egr_bfr: int
    egr_index: int
    dc_info: int
    rcv_seq: int
    egr_offset: int
    hdrq_offset: int
    khdr_len_err: int
    dc_unc_err: int
    dc_err: int
    rcv_type_err: int
    tid_err: int
    len_err: int
    ecc_err: int
    icrc_err: int

    def __index__(self) -> int:
        return _encode(dataclasses.asdict(self), _native.decode_rhf)

    def __str__(self) -> str:
        return f"RHF {int(self):#018x} ({explain_rhf(dataclasses.asdict(self))})"


@dataclass(frozen=True, kw_only=True)
class Tidflow:
    """An entry of the tidflow table. `int()` gives the word, and `str()` says what it means.

    The two mismatch bits are status when read, and a write of 1 clears them.
    """

    seq: int = 0
    gen: int = 0
    flow_valid: int = 0
    hdr_supp_enabled: int = 0
    keep_after_seq_err: int = 0
    keep_on_gen_err: int = 0
    keep_payload_on_gen_err: int = 0
    seq_mismatch: int = 0
    gen_mismatch: int = 0

    def __index__(self) -> int:
        return _encode(dataclasses.asdict(self), _native.decode_tidflow)

    def __str__(self) -> str:
        return f"tidflow {int(self):#012x} ({explain_tidflow(dataclasses.asdict(self))})"


def explain_rhf(rhf: dict[str, int]) -> str:
    """What the flags say of a packet."""
    kind, code = rhf["rcv_type"], rhf["rcv_type_err"]
    parts = [f"{_RECEIVE_TYPES.get(kind, 'invalid')} packet of {4 * rhf['pkt_len_dw']} bytes"]
    if rhf["use_egr_bfr"]:
        parts.append(f"payload in eager buffer {rhf['egr_index']} at byte {64 * rhf['egr_offset']}")
    errors = [name for flag, name in _ERROR_FLAGS.items() if rhf[flag]]
    if code:
        errors.insert(0, _TYPE_ERRORS.get((kind, code), f"undefined error code {code}"))
    return ", ".join(parts + (errors or ["no error"]))


def explain_tidflow(flow: dict[str, int]) -> str:
    """What the entry does to the next packet."""
    if not flow["flow_valid"]:
        return "not valid: packets pass unchecked"
    if flow["gen"] == _PARKED_GENERATION:
        state = "parked: no packet matches"
    else:
        state = f"expects sequence {flow['seq']} of generation {flow['gen']}"
    seen = [name for name in ("seq_mismatch", "gen_mismatch") if flow[name]]
    if seen:
        state += f"; {' and '.join(seen)} (status when read; a write of 1 clears it)"
    return state
