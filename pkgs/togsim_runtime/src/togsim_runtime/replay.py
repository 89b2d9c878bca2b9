"""Runs a stream of addresses through a target's DRAM alone."""

import numpy as np
from numpy.typing import ArrayLike

from togsim_runtime import _engine
from togsim_runtime.errors import errors_about
from togsim_runtime.settings import dram_settings
from togsim_target import Error, Target


def replay_dram(target: Target, addresses: ArrayLike, writes: ArrayLike = False) -> int:
    """Returns the DRAM clocks to drain one request for each byte address, all offered at once and in order.

    `writes` says for each, or for all, whether it is a write. The interconnect and the L2 take no part.
    """
    stream, is_write = np.asarray(addresses), np.asarray(writes)
    if stream.ndim != 1 or (stream.size and stream.dtype.kind not in "iu"):
        raise Error(f"replay_dram: addresses must be a flat array of integers, not {stream.dtype} {stream.shape}")
    if is_write.shape not in ((), stream.shape):
        raise Error(f"replay_dram: writes has shape {is_write.shape}; give one flag, or one for each of {stream.size}")
    if is_write.dtype != bool and not np.isin(is_write, (0, 1)).all():
        raise Error("replay_dram: writes must hold only True and False, or 1 and 0")
    for address in (int(stream.min()), int(stream.max())) if stream.size else ():
        if not 0 <= address < target.dram_capacity_bytes:
            raise Error(
                f"replay_dram: address {address:#x} is outside the {target.dram_capacity_bytes:#x} bytes of DRAM "
                f"on target {target.name}; dram_rows raises that"
            )
    stream = np.ascontiguousarray(stream, np.int64)
    is_write = np.ascontiguousarray(np.broadcast_to(is_write, stream.shape), bool)
    with errors_about("replay_dram"):
        return _engine.replay_dram(dram_settings(target), stream, is_write)
