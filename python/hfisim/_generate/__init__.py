"""Random scenarios: each seed gives an ordinary scenario that a correct stack and NIC pass."""

from hfisim._generate.constraints import Constraints, load_constraints
from hfisim._generate.scenario import generate

__all__ = ["Constraints", "generate", "load_constraints"]
