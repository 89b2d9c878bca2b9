"""How a session tells its caller what it is doing."""

from togsim.binary import Binary
from togsim_graph_ir import Launch


class Observer:
    """Is told what a session does, and by default ignores it."""

    def progress(self, activity: str, done: int, total: int) -> None:
        """`total` is 0 for work that has no steps."""

    def built(self, launch: Launch, binary: Binary) -> None:
        """Called for each launch of a graph, in order, when the session first meets the graph."""
