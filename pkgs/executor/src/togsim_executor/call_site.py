"""Where in a program a graph is called."""

from attrs import evolve, frozen

from togsim_report import Kernel


@frozen
class CallSite:
    """The phase of a training step, and the path of the running module, which its kernels' modules continue."""

    phase: str = "forward"
    module: str = ""

    def label(self, kernel: Kernel) -> Kernel:
        return evolve(kernel, phase=self.phase, module=".".join(filter(None, (self.module, kernel.module))))
