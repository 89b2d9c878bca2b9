"""Mode `timing` finds a routed matmul's offsets without its arithmetic."""

import torch
from quantised import BF16, by_groups, nibbles, octets, scales
from support import normal

import togsim


def test_experts_with_scales_for_groups_take_the_cycles_of_mode_both() -> None:
    def experts(x, w, s, ends):
        return torch._grouped_mm(x, by_groups(nibbles(w).to(BF16) - 8, s).mT, ends)

    x, w, s = normal(4, 512, dtype=BF16), octets(6, 256, 256), scales(6, 256, 4, dtype=BF16)
    ends = torch.tensor([0, 1, 1, 1, 4, 4], dtype=torch.int32)
    both = togsim.run(experts, x, w, s, ends)
    torch.testing.assert_close(both.outputs, experts(x, w, s, ends), rtol=0.02, atol=2)
    timed = togsim.run(experts, x.to("meta"), w.to("meta"), s.to("meta"), ends, mode="timing").report
    assert timed.cycles == both.report.cycles and timed.total.read_bytes < w.nbytes / 2
