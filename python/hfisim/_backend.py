"""The choice of a backend, with the options that belong to it."""

import os
import tomllib
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Self, SupportsIndex

from hfisim import _native
from hfisim._errors import InputError
from hfisim._files import spare_inputs
from hfisim._trace_folder import CAPTURE, DISSECTOR, TIMELINE, WAVES, claim, make_way_for

StrPath = str | os.PathLike[str]

BACKENDS = tomllib.loads(Path(__file__).with_name("_backends.toml").read_text(encoding="utf-8"))
SIMULATED = tuple(name for name, backend in BACKENDS.items() if backend["simulated"])

_RANGES = {"port": (1, 255), "gid": (0, 255), "port_mtu": (256, 65536), "node": (0, 65535)}


def takers(option: str) -> list[str]:
    """The backends that take an option."""
    return [name for name, backend in BACKENDS.items() if option in backend["takes"]]


def _name_of(typed: str) -> str:
    names = list(BACKENDS)
    typed = typed.encode(errors="backslashreplace").decode()
    if (index := _native.find_name(typed, names)) is None:
        raise InputError(f'"{typed}" is not a backend; {_native.suggest(typed, names)}')
    return names[index]


@dataclass(kw_only=True)
class Backend:
    """Raises InputError for a wrong name or option."""

    name: str
    rtl: StrPath | None = None
    trace: StrPath | None = None
    device: str | None = None
    port: int | None = None
    gid: int | None = None
    port_mtu: int | None = None
    node: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.name, str):
            raise InputError(f'backend = {self.name!r}: expected a name, such as "model"')
        self.name = _name_of(self.name)
        for option, value in self._given().items():
            flag = "--" + option.replace("_", "-")
            if self.name not in takers(option):
                raise InputError(f"{flag} needs --backend {' or '.join(takers(option))}")
            if option in _RANGES:
                least, most = _RANGES[option]
                if not isinstance(value, SupportsIndex) or value not in range(least, most + 1):
                    whole = "" if isinstance(value, int) else ", as an int"
                    raise InputError(f"{flag} {value!r}: expected {least} to {most}{whole}")
            elif not isinstance(value, str | bytes | os.PathLike):
                raise InputError(f"{flag} {value!r}: expected a name")

    @property
    def is_simulated(self) -> bool:
        """Or else it runs in wall time."""
        return self.name in SIMULATED

    def _given(self) -> dict[str, Any]:
        options = (field.name for field in fields(self) if field.name != "name")
        return {name: value for name in options if (value := getattr(self, name)) is not None}

    def flags(self) -> list[str]:
        """What a command line needs in order to run on the same thing again."""
        flags = [] if self.name == "model" else ["--backend", self.name]
        for option, value in self._given().items():
            if option not in ("trace", "node"):
                flags += ["--" + option.replace("_", "-"), str(value)]
        return flags

    def anchored(self) -> Self:
        """The same with whole paths, which hold in any working folder."""
        return replace(
            self,
            rtl=None if self.rtl is None else Path(self.rtl).absolute(),
            trace=None if self.trace is None else Path(self.trace).absolute(),
        )

    def native_options(self) -> dict[str, Any]:
        """The options as the engine takes them. This prepares the trace folder."""
        options = {"backend": self.name} | self._given()
        if self.name == "rtl" and self.rtl is None:
            from hfisim._rtl import bundled_library  # only here, since it is slow to import

            options["rtl"] = bundled_library()
        if self.trace is not None:
            from hfisim._wireshark import put_dissector

            if self.rtl is not None:
                spare_inputs("--trace", Path(self.trace, WAVES), [Path(self.rtl)])
            claim(Path(self.trace))
            make_way_for(Path(self.trace), CAPTURE, TIMELINE, DISSECTOR)
            put_dissector(self.trace)
        for option in options.keys() & {"rtl", "trace", "device"}:
            options[option] = os.fsencode(options[option])
        return options
