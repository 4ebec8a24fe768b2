"""Reading scenario files."""

import os
import tomllib
from pathlib import Path

from hfisim import _suite
from hfisim._errors import InputError
from hfisim._scenario import Scenario, from_table

_LARGEST_FILE_MIB = 16


def load(path: str | os.PathLike[str]) -> Scenario:
    """Read a scenario file, or a bundled scenario by its name. Raises InputError."""
    name = os.fspath(path)
    return load_file(*_suite.only(name, _suite.find(name)))


def load_file(name: str, path: Path) -> Scenario:
    """Read one file, which messages and results call `name`."""
    try:
        with path.open("rb") as file:
            content = file.read((_LARGEST_FILE_MIB << 20) + 1)
        if len(content) > _LARGEST_FILE_MIB << 20:
            raise InputError(f"a scenario file has at most {_LARGEST_FILE_MIB} MiB")
        return from_table(tomllib.loads(content.decode("utf-8-sig")), name)
    except OSError as error:
        cause = error.strerror or str(error)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        cause = f"line {line} is not UTF-8; save the file in that encoding"
    except InputError as error:
        cause = str(error)
    except ValueError as error:
        cause = f"not valid TOML: {error}"
    except RecursionError:
        cause = "nested too deeply"
    raise InputError(f"{name}: {cause}")
