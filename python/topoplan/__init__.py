"""Plans communication for the real wiring of accelerators."""

from pathlib import Path

from . import _core
from ._error import Error
from ._io import load
from ._plan import LimitingLink, Plan, Timed, plan
from ._topology import Topology

__all__ = ["Error", "LimitingLink", "Plan", "Timed", "Topology", "load", "plan", "tuner_path"]
__version__ = _core.version


def tuner_path() -> Path:
    """The tuner plugin for NCCL that came with this package, for NCCL_TUNER_PLUGIN."""
    return Path(__file__).parent / "lib" / "libnccl-tuner-topoplan.so"
