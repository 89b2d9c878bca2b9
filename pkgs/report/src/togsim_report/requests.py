"""The requests of a shared chip, and the statistics of their streams."""

import math
from collections.abc import Sequence
from typing import Self

from attrs import frozen


@frozen(kw_only=True)
class Request:
    """One `Simulator.launch`. It waits from `arrival_ns` to `start_ns` for its partition. Bytes are DRAM's."""

    name: str
    stream: int
    partition: int
    arrival_ns: float
    start_ns: float
    end_ns: float
    read_bytes: int
    write_bytes: int

    @property
    def latency_ns(self) -> float:
        return self.end_ns - self.arrival_ns


@frozen(kw_only=True)
class Stream:
    """The latencies of one stream's requests, and their bytes. A percentile is a latency that a request had."""

    stream: int
    requests: int
    mean_ns: float
    p50_ns: float
    p99_ns: float
    max_ns: float
    read_bytes: int
    write_bytes: int

    @classmethod
    def of(cls, requests: Sequence[Request]) -> Self:
        latencies = sorted(request.latency_ns for request in requests)
        p50, p99 = (latencies[math.ceil(percent * len(latencies) / 100) - 1] for percent in (50, 99))
        return cls(
            stream=requests[0].stream,
            requests=len(requests),
            mean_ns=math.fsum(latencies) / len(latencies),
            p50_ns=p50,
            p99_ns=p99,
            max_ns=latencies[-1],
            read_bytes=sum(request.read_bytes for request in requests),
            write_bytes=sum(request.write_bytes for request in requests),
        )
