"""Reading the TOML files that users write."""

import re
import tomllib
import unicodedata
from pathlib import Path
from typing import Any

from hfisim._errors import InputError

_LARGEST_FILE_MIB = 16
_LONGEST_LINE_SHOWN = 200
_BARE_ENTRY = re.compile(r"\s*([\w.-]+)\s*([=:])\s*(\w[\w ./%-]*?)\s*(?:#.*)?")


def _advice(line: str, column: int) -> str:
    """For the mistakes that editors and habits from other formats make."""
    found = line[column - 1 : column]
    if found == "\r":
        return "a line ends in a carriage return alone; save the file with LF or CRLF line ends"
    if not found.isascii():
        name = unicodedata.name(found, "a control character").lower()
        return f"column {column} holds U+{ord(found):04X} ({name}); retype it in plain ASCII"
    if len(line) > _LONGEST_LINE_SHOWN or (entry := _BARE_ENTRY.fullmatch(line)) is None:
        return ""
    key, sign, value = entry.groups()
    if value.lower() in ("true", "false"):
        value = value.lower()
    elif re.fullmatch(r"[0-9]+(\.[0-9]+)?", value):
        value = re.sub(r"^0+(?=[0-9])", "", value)
    else:
        value = f'"{value}"'
    return f"write {key} = {value}" if (sign, value) != ("=", entry[3]) else ""


def _explained(error: ValueError, text: str) -> str:
    cause = f"not valid TOML: {error}"
    if (place := re.search(r"\(at line (\d+), column (\d+)\)$", cause)) is None:
        return cause
    line = text.split("\n")[int(place[1]) - 1].removesuffix("\r")
    shown = "".join(each if each.isprintable() else " " for each in line[:_LONGEST_LINE_SHOWN])
    is_repeat = "Cannot overwrite" in cause
    advice = "that key is given twice" if is_repeat else _advice(line, int(place[2]))
    return f"{cause}\n  {shown}\n{advice}".rstrip()


def read_table(path: Path) -> dict[str, Any]:
    """The file's top table. Raises InputError, with a cause that does not name the file."""
    try:
        with path.open("rb") as file:
            content = file.read((_LARGEST_FILE_MIB << 20) + 1)
        if len(content) <= _LARGEST_FILE_MIB << 20:
            text = content.decode("utf-8-sig")
            # With a last newline, every error has a line and a column.
            return tomllib.loads(text + "\n")
        cause = f"such a file has at most {_LARGEST_FILE_MIB} MiB"
    except OSError as error:
        cause = error.strerror or str(error)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        cause = f"line {line} is not UTF-8; save the file in that encoding"
    except ValueError as error:
        cause = _explained(error, text)
    except RecursionError:
        cause = "nested too deeply"
    raise InputError(cause)
