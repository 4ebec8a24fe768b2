"""What decides a seed's result. All the seeds of a folder share it, wherever they ran."""

import dataclasses
import functools
import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hfisim import _native
from hfisim._backend import Backend
from hfisim._errors import BackendUnavailableError, InputError

_HASH_DIGITS = 16


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The fields are the folder's format. A new one needs a default."""

    version: str
    build: str
    backend: str
    constraints: dict[str, Any]
    """With --protocol applied."""
    rtl_hash: str | None
    # These only say where the above came from.
    rtl: str | None
    protocol: str | None
    constraints_file: str | None

    def to_data(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "Settings":
        """Raises TypeError if a key is missing."""
        names = {key.name for key in dataclasses.fields(cls)}
        return cls(**{name: data[name] for name in names & data.keys()})

    def chosen_backend(self) -> Backend:
        return Backend(name=self.backend, rtl=self.rtl)

    def flags(self) -> list[str]:
        """What `hfisim regress` needs in order to make and run the same scenarios."""
        given = {"--protocol": self.protocol, "--constraints": self.constraints_file}
        ours = [word for flag, value in given.items() if value for word in (flag, value)]
        return ours + self.chosen_backend().flags()

    def difference(self, wanted: "Settings") -> str | None:
        """Why results of `wanted` cannot join these, to follow "a regression"."""
        if self.build != wanted.build:
            return (
                f"that another build of hfisim made ({self.version} build {self.build}; "
                f"this is {wanted.version} build {wanted.build})"
            )
        if self.backend != wanted.backend:
            return f"on --backend {self.backend}, not {wanted.backend}"
        if self.rtl_hash != wanted.rtl_hash:
            was = f"{self.rtl} as it was then" if self.rtl else "hfisim's own"
            return f"of another RTL library ({was})"
        keys = self.constraints.keys() | wanted.constraints.keys()
        changed = sorted(k for k in keys if self.constraints.get(k) != wanted.constraints.get(k))
        return f"with other --protocol or --constraints ({', '.join(changed)})" if changed else None

    def check_this_process(self) -> None:
        """Raises BackendUnavailableError or InputError if it would give other results."""
        if build() != self.build:
            raise BackendUnavailableError(
                f"a worker's hfisim differs from this one (build {build()}, not {self.build}); "
                "all must have the same build, and start after it was installed"
            )
        if self.rtl is not None and library_hash(Path(self.rtl)) != self.rtl_hash:
            raise InputError(
                f"--rtl {self.rtl}: a worker finds another library there than this regression "
                "began with"
            )


@functools.cache
def build() -> str:
    """A hash of hfisim's code. The version does not do, since users change the code."""
    package = Path(__file__).parents[1]
    libraries = sorted(Path(_native.__file__).parent.glob("*.so"))
    files = [*sorted(package.rglob("*.py")), package / "_backends.toml", *libraries]
    hashes = b"".join(hashlib.sha256(file.read_bytes()).digest() for file in files)
    return hashlib.sha256(hashes).hexdigest()[:_HASH_DIGITS]


def library_hash(library: Path) -> str:
    """Quick while the file stays as it is. Raises InputError."""
    try:
        status = library.stat()
        if not library.is_file():
            raise InputError(f"--rtl {library}: not a file")
        return _hash_of(library, (status.st_ino, status.st_size, status.st_ctime_ns))
    except OSError as error:
        raise InputError(f"--rtl {library}: {error.strerror}") from None


@functools.lru_cache(maxsize=1)
def _hash_of(path: Path, _state: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:_HASH_DIGITS]
