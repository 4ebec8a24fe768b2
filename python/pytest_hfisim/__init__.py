"""The `hfisim` fixture, which runs one test on each backend given with `--hfisim-backend`.

pytest imports this wherever hfisim is installed, so the simulator itself is imported only by a
test that uses it.
"""

from __future__ import annotations

import functools
import tomllib
import unittest
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from hfisim import Bench, Result, Scenario
    from hfisim._backend import StrPath
    from hfisim._packet import OnPacket
    from hfisim._scenario import Selector
    from pytest_hfisim._judge import Judge

__all__ = ["Hfisim"]

# Each option of `hfisim run`: its type, its place-holder and its meaning.
_OPTIONS: dict[str, tuple[type, str, str]] = {
    "rtl": (str, "LIB", "yours, from `hfisim rtl build`"),
    "device": (str, "NAME", "the device"),
    "port": (int, "N", "its port"),
    "gid": (int, "INDEX", "the port's GID"),
    "port_mtu": (int, "BYTES", "use a smaller MTU"),
}
_KNOWN_BACKENDS = tomllib.loads(
    (Path(__file__).parents[1] / "hfisim/_backends.toml").read_text(encoding="utf-8")
)
_BACKENDS = pytest.StashKey[dict[str, dict[str, Any]]]()
_JUDGE: pytest.StashKey[Judge] = pytest.StashKey()
_EXCUSES = (pytest.skip.Exception, pytest.xfail.Exception, unittest.SkipTest)


class Hfisim:
    """What the `hfisim` fixture gives. It skips the test where the backend cannot do as asked."""

    def __init__(self, backend: str, options: Mapping[str, Any], judge: Judge) -> None:
        self.backend = backend
        """Its name, such as "rtl"."""
        self._options = options
        self._judge = judge

    def run(
        self,
        scenario: Scenario | StrPath,
        *,
        seed: int | None = None,
        trace: StrPath | None = None,
        on_packet: OnPacket | None = None,
        select: Mapping[str, Selector] | None = None,
    ) -> Result:
        """As `hfisim.run`. A failed run fails the test, unless the test looks at its verdict.

        Reading `passed`, `verdict` or `failure` is looking, and so are `bool` and
        `dataclasses.asdict`; printing and comparing are not. A later `pytest.skip()` or
        `pytest.xfail()` does not hide the failure, though the `xfail` mark expects it. In a
        fixture's teardown it is an error.
        """
        __tracebackhide__ = True
        from hfisim import run

        result = run(
            scenario,
            self.backend,
            seed=seed,
            trace=trace,
            on_packet=on_packet,
            select=select,
            **self._options,
        )
        if result.verdict == "skip" and result.failure is not None:
            pytest.skip(f"{self.backend} cannot run the scenario: {result.failure.message}")
        return self._judge.watch(result)

    def bench(
        self,
        scenario: Scenario | StrPath | None = None,
        *,
        seed: int | None = None,
        trace: StrPath | None = None,
        on_packet: OnPacket | None = None,
        select: Mapping[str, Selector] | None = None,
    ) -> Bench:
        """As `hfisim.Bench`. If the test neither finishes nor closes it, it is finished for it.

        Its result is judged as that of `run` is.
        """
        __tracebackhide__ = True
        from hfisim import BackendUnavailableError
        from hfisim._turns import is_unsuitable
        from pytest_hfisim._judge import JudgedBench

        try:
            return JudgedBench(
                self._judge,
                scenario,
                self.backend,
                seed=seed,
                rtl=self._options.get("rtl"),
                trace=trace,
                on_packet=on_packet,
                select=select,
            )
        except BackendUnavailableError as reason:
            if not is_unsuitable(reason):
                raise
            pytest.skip(f"{self.backend}: {reason}")


def _flag(option: str) -> str:
    return "--hfisim-" + option.replace("_", "-")


def _takers(option: str) -> list[str]:
    return [name for name, backend in _KNOWN_BACKENDS.items() if option in backend["takes"]]


def pytest_addoption(parser: pytest.Parser) -> None:
    """Add `--hfisim-backend` and the backends' options."""
    group = parser.getgroup("hfisim")
    default, *others, last = _KNOWN_BACKENDS
    group.addoption(
        "--hfisim-backend",
        action="append",
        metavar="NAME",
        help=f"Run the tests that use the hfisim fixture on {default} (the default), "
        f"{', '.join(others)} or {last}. Repeat it for several.",
    )
    for option, (kind, metavar, meaning) in _OPTIONS.items():
        takers = ", ".join(_takers(option))
        group.addoption(_flag(option), type=kind, metavar=metavar, help=f"{takers}: {meaning}.")


def pytest_configure(config: pytest.Config) -> None:
    """Refuse a wrong backend or option before any test runs."""
    typed = config.getoption("hfisim_backend")
    given = {
        name: value for name in _OPTIONS if (value := config.getoption(_flag(name))) is not None
    }
    backends: dict[str, dict[str, Any]] = {}
    config.stash[_BACKENDS] = backends
    if not typed and not given:
        backends["model"] = {}
        return
    from hfisim import InputError
    from hfisim._backend import Backend

    if "rtl" in given:  # a test may change the working folder
        given["rtl"] = config.invocation_params.dir / given["rtl"]
        if not given["rtl"].is_file():
            raise pytest.UsageError(f"--hfisim-rtl {given['rtl']}: no such file")
    try:
        for backend in (Backend(name=name).name for name in typed or ["model"]):
            backends[backend] = {key: given[key] for key in given if backend in _takers(key)}
            Backend(name=backend, **backends[backend])
    except InputError as error:
        raise pytest.UsageError(f"hfisim: {error}") from None
    for option in given:
        if not any(option in options for options in backends.values()):
            takers = " or ".join(_takers(option))
            raise pytest.UsageError(f"{_flag(option)} needs --hfisim-backend {takers}")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    """Repeat each test that uses the fixture for each backend."""
    if "_hfisim_backend" in metafunc.fixturenames:
        backends = metafunc.config.stash[_BACKENDS]
        metafunc.parametrize("_hfisim_backend", list(backends), indirect=True)


@pytest.hookimpl(trylast=True)
def pytest_runtest_call(item: pytest.Item) -> None:
    """Once a test has returned, fail it for a failed run that it has overlooked."""
    if _JUDGE in item.stash and (objections := item.stash[_JUDGE].settle()):
        pytest.fail(objections, pytrace=False)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item, call: pytest.CallInfo[None]) -> None:
    """Keep a skip from hiding such a run. Any other exception has failed the test already."""
    if _JUDGE in item.stash and call.excinfo is not None:
        objections = item.stash[_JUDGE].settle(was_cut_short=True)
        if objections and call.excinfo.errisinstance(_EXCUSES):
            fail = functools.partial(pytest.fail, objections, pytrace=False)
            call.excinfo = pytest.CallInfo.from_call(fail, call.when).excinfo


@pytest.fixture
def _hfisim_backend(request: pytest.FixtureRequest) -> str:
    """A backend that is missing here makes each of its tests an error."""
    from hfisim import BackendUnavailableError, _native
    from hfisim._backend import Backend

    backends = request.config.stash[_BACKENDS]
    if not hasattr(request, "param") and len(backends) > 1:
        pytest.fail("name the hfisim fixture as an argument, so that each backend has its turn")
    name: str = getattr(request, "param", next(iter(backends)))
    try:
        _native.describe_backend(Backend(name=name, **backends[name]).native_options())
        return name
    except BackendUnavailableError as error:
        lack = str(error)
    pytest.fail(f"--hfisim-backend {name} is not available: {lack}", pytrace=False)


@pytest.fixture(name="hfisim")
def _hfisim(_hfisim_backend: str, request: pytest.FixtureRequest) -> Iterator[Hfisim]:
    """Runs scenarios and opens benches on each backend given with --hfisim-backend."""
    from pytest_hfisim._judge import Judge

    judge = request.node.stash[_JUDGE] = Judge()
    yield Hfisim(_hfisim_backend, request.config.stash[_BACKENDS][_hfisim_backend], judge)
    del request.node.stash[_JUDGE]
    try:
        # For the teardown of the fixtures that use this one, but not after Ctrl-C.
        if judge.has_settled and (objections := judge.settle()):
            pytest.fail(objections, pytrace=False)
    finally:
        for bench in judge.benches:
            bench.close()
