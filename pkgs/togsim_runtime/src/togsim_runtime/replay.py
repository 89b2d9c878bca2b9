"""Runs a stream of addresses through a target's DRAM alone."""

import ctypes

import numpy as np
from numpy.typing import ArrayLike

from togsim_runtime.native import check, library, settings
from togsim_target import Error, Target


def replay_dram(target: Target, addresses: ArrayLike, writes: ArrayLike = False) -> int:
    """The DRAM clocks to drain one request for each byte address, all offered at once and in order.

    `writes` says for each, or for all, whether it is a write. The interconnect and the L2 take no part.
    """
    where, kinds = np.asarray(addresses), np.asarray(writes)
    if where.ndim != 1 or (where.size and where.dtype.kind not in "iu"):
        raise Error(f"replay_dram: addresses must be a flat array of integers, not {where.dtype} {where.shape}")
    if kinds.shape not in ((), where.shape):
        raise Error(f"replay_dram: writes has shape {kinds.shape}; give one flag, or one for each of {where.size}")
    if kinds.dtype != bool and not np.isin(kinds, (0, 1)).all():
        raise Error("replay_dram: writes must hold only True and False, or 1 and 0")
    for address in (int(where.min()), int(where.max())) if where.size else ():
        if not 0 <= address < target.dram_capacity_bytes:
            raise Error(
                f"replay_dram: address {address:#x} is outside the {target.dram_capacity_bytes:#x} bytes of DRAM "
                f"on target {target.name}; dram_rows raises that"
            )
    where = np.ascontiguousarray(where, np.int64)
    kinds = np.ascontiguousarray(np.broadcast_to(kinds, where.shape), bool)
    clocks = ctypes.c_int64()
    requests = (where.size, where.ctypes.data, kinds.ctypes.data)
    check(library().togsim_replay_dram(*settings(target), *requests, ctypes.byref(clocks)), "replay_dram")
    return clocks.value
