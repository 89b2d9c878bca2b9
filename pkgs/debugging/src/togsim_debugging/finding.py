"""What a debugging tool raises."""

from togsim_graph_ir import Launch
from togsim_target import Error


class Finding(Error):
    """A fault in a kernel, and not in the user's input."""

    @classmethod
    def of(cls, launch: Launch, fault: str) -> "Finding":
        return cls(f"{launch.origin.source}: kernel {launch.name} ({', '.join(launch.origin.ops)}) {fault}")
