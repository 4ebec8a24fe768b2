"""Reading the TOML files that users write."""

import tomllib
from pathlib import Path
from typing import Any

from hfisim._errors import InputError

_LARGEST_FILE_MIB = 16


def read_table(path: Path) -> dict[str, Any]:
    """The file's top table. Raises InputError, with a cause that does not name the file."""
    try:
        with path.open("rb") as file:
            content = file.read((_LARGEST_FILE_MIB << 20) + 1)
        if len(content) <= _LARGEST_FILE_MIB << 20:
            return tomllib.loads(content.decode("utf-8-sig"))
        cause = f"a scenario file has at most {_LARGEST_FILE_MIB} MiB"
    except OSError as error:
        cause = error.strerror or str(error)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        cause = f"line {line} is not UTF-8; save the file in that encoding"
    except ValueError as error:
        cause = f"not valid TOML: {error}"
    except RecursionError:
        cause = "nested too deeply"
    raise InputError(cause)
