"""Results as JUnit XML, for CI servers."""

import re
from collections import Counter
from collections.abc import Sequence
from xml.etree import ElementTree

from hfisim._result import Result

# XML 1.0 cannot hold these even as escapes, and ElementTree writes them regardless.
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def junit_xml(results: Sequence[Result]) -> bytes:
    """One test suite, with a test case for each run."""
    verdicts = Counter(result.verdict for result in results)
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root,
        "testsuite",
        name="hfisim",
        tests=str(len(results)),
        failures=str(verdicts["fail"]),
        errors="0",
        skipped=str(verdicts["skip"]),
        time=f"{sum(result.cpu_s for result in results):.6f}",
    )
    for result in results:
        case = ElementTree.SubElement(
            suite,
            "testcase",
            classname=f"hfisim.{result.backend}",
            name=result.scenario,
            time=f"{result.cpu_s:.6f}",
        )
        if failure := result.failure:
            headline = failure.message.partition("\n")[0]
            if result.verdict == "skip":
                ElementTree.SubElement(case, "skipped", message=headline)
            else:
                element = ElementTree.SubElement(
                    case, "failure", type=failure.check, message=headline
                )
                element.text = failure.message
        ElementTree.SubElement(case, "system-out").text = "\n".join(
            [f"seed {result.seed}", *result.story]
        )
    ElementTree.indent(root)
    text = ElementTree.tostring(root, encoding="unicode")
    return b'<?xml version="1.0" encoding="utf-8"?>\n' + _FORBIDDEN.sub("\ufffd", text).encode()
