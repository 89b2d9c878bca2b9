"""Times a language model's steps."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import torch
from attrs import evolve, field, frozen

from togsim import InferenceCapture
from togsim_executor import Design, Recording, joined, time_recording
from togsim_llm.block_tables import Paging
from togsim_llm.formats import EVERY_LINEAR, FORMATS, Scheme
from togsim_llm.piecewise import Piecewise
from togsim_llm.quantisation_config import cache_type_of, scheme_of
from togsim_llm.routing import Routing
from togsim_llm.server import Server
from togsim_llm.text_model import config_notes, model_without_weights
from togsim_report import Report
from togsim_serving import Step
from togsim_target import Error, Target

# A capture keeps a trace for each shape that it has met, and Dynamo allows only so many.
_STEPS_A_CAPTURE = 64
_CACHE_TYPES = {"bf16": torch.bfloat16, "fp8": torch.float8_e4m3fn, "int8": torch.int8}


@frozen(kw_only=True)
class Options:
    """How a model is served. `dtype` is PyTorch's name for the type of the activations.

    `weights` and `kv_dtype` are as on the command line, and override the config's quantisation.
    """

    dtype: str = "bfloat16"
    weights: str | None = None
    kv_dtype: str | None = None
    paging: Paging | None = None
    routing: Routing = field(factory=Routing)
    allow_host_ops: bool = False


class Study:
    """The model of a config, without weights, on a target."""

    def __init__(self, config: Any, target: Target, options: Options | None = None) -> None:
        self.config, self.target, self.options = config, target, options or Options()
        options, shipped = self.options, getattr(config, "shipped_quantisation", None) or {}
        if options.weights == "bf16" and options.dtype != "bfloat16":
            raise Error("--weights bf16 needs --dtype bf16; weights that are not quantised have the activations' type")
        self._kv_dtype = options.kv_dtype or cache_type_of(shipped)
        scheme, cache_dtype = _scheme(options.weights, shipped), _CACHE_TYPES.get(self._kv_dtype or "")
        model = model_without_weights(config, getattr(torch, options.dtype))
        self.server = Server(model, options.paging, options.routing, scheme, cache_dtype)
        self._steps = 0

    @cached_property
    def design(self) -> Design:
        return Design.read(self.target)

    @property
    def notes(self) -> tuple[str, ...]:
        server, options = self.server, self.options
        notes = [*config_notes(self.config), *server.notes]
        if (named := getattr(self.config, "named_format", None)) and not options.weights:
            notes.append(
                f"The config's name says {named}, but it has no quantization_config, so the weights are "
                f"{options.dtype}. --weights gives them another format."
            )
        if self._kv_dtype in ("fp8", "int8") and server.caches:
            notes.append(f"The KV cache is in {self._kv_dtype}, with one scale for a tensor.")
        if server.routing:
            notes.append(server.routing.note)
        elif options.routing != Routing():
            notes.append("The model has no experts, so --routing has no effect.")
        return tuple(notes)

    def state_bytes(self, step: Step) -> int:
        layout = self.server.layout
        return sum(layout.held_bytes(group.tokens, context) for group in step.groups for context in group.contexts)

    def require_room(self, step: Step | None = None) -> None:
        """Refuses at once weights and state that exceed DRAM. The intermediates are known only once it is compiled."""
        paging, target = self.options.paging, self.target
        # The sequences of a block table may share their pages.
        state = self.state_bytes(step) if step and not (paging and paging.table) else 0
        if (needed := self.server.weight_bytes + state) > (capacity := target.dram_capacity_bytes):
            share = f", and its state {_size_text(state)}" if state else ""
            raise Error(
                f"the model needs {_size_text(needed)} of DRAM, and target {target.name} has {_size_text(capacity)}. "
                f"Its weights take {_size_text(needed - state)}{share}. "
                f"Raise dram_rows to {1 << (needed * target.dram_rows // capacity).bit_length()}"
            )

    def step(self, step: Step) -> Report:
        self.require_room(step)
        report = time_recording(self.recording(step), self.design)
        return evolve(report, notes=(*self.notes, *report.notes))

    def recording(self, step: Step, last_position: int | None = None) -> Recording:
        """The step as one graph, in which layers that do the same are one region."""
        server, generator = self.server, torch.Generator().manual_seed(0)
        server.allocate(step)
        server.positions.clamp_(0, last_position)
        if len(step.groups) == 1 and step.groups[0].tokens == 1 and not server.paging:
            # Decode steps then share one trace, and each still gets the kernels for its own length.
            for tensor in (x for cache in server.caches.values() for x in cache.groups[0].tensors):
                InferenceCapture.vary(tensor, 2)
        if self._steps % _STEPS_A_CAPTURE == 0:
            model = Piecewise(server, server.decoder_layers)
            self._capture = InferenceCapture(model, (__file__, 1), self.options.allow_host_ops)
        self._steps += 1
        tokens = torch.randint(server.vocabulary, (1, step.tokens), generator=generator)
        recording = self._capture.record((tokens,), {f"model.{name}": tensor for name, tensor in server.state()})
        names = {name.removeprefix("model."): number for name, number in recording.names.items()}
        return joined(evolve(recording, names=names))


def _scheme(weights: str | None, shipped: Mapping[str, Any]) -> Scheme:
    if weights is None:
        return scheme_of(shipped) if shipped else Scheme()
    return Scheme() if weights == "bf16" else Scheme(((EVERY_LINEAR, FORMATS[weights]),))


def _size_text(size_bytes: float) -> str:
    return f"{size_bytes / 2**30:,.1f} GiB" if size_bytes >= 10 << 30 else f"{size_bytes / 2**20:,.1f} MiB"


def row_of(step: Step, report: Report) -> dict[str, Any]:
    total, used, time_ns, energy = report.total, report.utilisation, report.time_ns, report.energy
    assert total is not None and used is not None and time_ns is not None and energy is not None
    return {
        "context": max(context for group in step.groups for context in group.contexts),
        "time_ms": time_ns / 1e6,
        "tokens_per_s": step.tokens * 1e9 / time_ns,
        "cycles": total.cycles,
        "energy_j": energy.total_j,
        "dram_read_bytes": total.read_bytes,
        "dram_write_bytes": total.write_bytes,
        "dram_utilisation": used.dram,
        "array_utilisation": used.array,
    } | {key: list(lines) for key in ("host_ops", "notes") if (lines := getattr(report, key))}
