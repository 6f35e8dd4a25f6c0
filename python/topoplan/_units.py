from . import _core


def parse_bytes(text: str) -> int:
    """The bytes in "4096", "1.5MiB", "1G" (2**30, as in nccl-tests) or "1GB" (10**9)."""
    return _core.parse_bytes(**locals())


def parse_bandwidth(text: str) -> float:
    """The bytes per second in "25GB/s", or in "400Gb/s" or "400Gbps", which are bits."""
    return _core.parse_bandwidth(**locals())


def parse_duration(text: str) -> float:
    """The seconds in "1.5us" or "20 ms"."""
    return _core.parse_duration(**locals())
