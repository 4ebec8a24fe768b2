"""`hfisim decode`."""

import re
from enum import StrEnum
from typing import Annotated

import typer

from hfisim import _native
from hfisim._cli.common import JsonOption, print_json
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


class Kind(StrEnum):
    """What can be decoded."""

    RHF = "rhf"
    TIDFLOW = "tidflow"
    HEADER = "header"


def _word(text: str) -> int:
    """A 64-bit value as C or Verilog prints it: 0x1f, 1f or 64'h1f."""
    digits = re.fullmatch(r"(?:0x|\d*'h)?([0-9a-f][0-9a-f_]*)", text.strip().lower())
    if not digits:
        raise InputError(f'"{text}" is not one hexadecimal number, such as 0x020100004000080f')
    word = int(digits[1].replace("_", ""), 16)
    if word >> 64:
        raise InputError(f'"{text}" has more than 64 bits')
    return word


def _explain_rhf(rhf: dict[str, int]) -> str:
    kind, code = rhf["rcv_type"], rhf["rcv_type_err"]
    parts = [f"{_RECEIVE_TYPES.get(kind, 'invalid')} packet of {4 * rhf['pkt_len_dw']} bytes"]
    if rhf["use_egr_bfr"]:
        parts.append(f"payload in eager buffer {rhf['egr_index']} at byte {64 * rhf['egr_offset']}")
    errors = [name for flag, name in _ERROR_FLAGS.items() if rhf[flag]]
    if code:
        errors.insert(0, _TYPE_ERRORS.get((kind, code), f"undefined error code {code}"))
    return ", ".join(parts + (errors or ["no error"]))


def _explain_tidflow(flow: dict[str, int]) -> str:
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


def decode(
    kind: Annotated[Kind, typer.Argument(case_sensitive=False, help="What the value is.")],
    value: Annotated[
        list[str],
        typer.Argument(metavar="HEX", help="A 64-bit number, or a header's bytes in wire order."),
    ],
    as_json: JsonOption = False,
) -> None:
    """Explain a value copied from a log or waveform."""
    text = " ".join(value).encode(errors="backslashreplace").decode()
    if kind is Kind.HEADER:
        headline, fields = _native.decode_header(text)
    elif kind is Kind.RHF:
        fields = _native.decode_rhf(_word(text))
        headline = _explain_rhf(fields)
    else:
        fields = _native.decode_tidflow(_word(text))
        headline = _explain_tidflow(fields)

    if as_json:
        print_json(fields)
        return
    typer.echo(headline)
    width = max(map(len, fields))
    for name, number in fields.items():
        typer.echo(f"  {name:{width}}  {number}" + (f" ({number:#x})" if number > 9 else ""))
