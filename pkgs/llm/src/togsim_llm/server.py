"""A language model as a server runs it: a step reads and writes each sequence's state, and picks its next token."""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor, nn

from togsim_llm.block_tables import Paging
from togsim_llm.experts import take_over_experts
from togsim_llm.formats import Scheme
from togsim_llm.groups import override
from togsim_llm.kv_cache import KVCache, PagedCache
from togsim_llm.quantised import quantise
from togsim_llm.recurrent import RecurrentState, set_scan_dtype, take_over_mixers
from togsim_llm.routing import Routing
from togsim_llm.survey import survey
from togsim_serving import Reach, StateLayout, Step
from togsim_target import Error


class Server(nn.Module):
    """Takes over the model's attention, recurrent layers and experts. Without a `routing`, its own routers choose."""

    def __init__(
        self,
        model: Any,
        paging: Paging | None = None,
        routing: Routing | None = None,
        scheme: Scheme | None = None,
        cache_dtype: torch.dtype | None = None,
    ) -> None:
        super().__init__()
        self.model, self.paging = model.eval(), paging
        config = model.config.get_text_config()
        self.vocabulary: int = config.vocab_size
        _fix_rotary_frequencies(model)
        self._experts, mixers = take_over_experts(model), take_over_mixers(model)
        self._routed = _experts_of_a_token(self._experts)
        attention = survey(model, mixers)
        self.routing = routing if self._experts else None
        if self.routing:
            self.routing.check(len(self._experts), self._experts[0].expert_count, self._routed[0])
        self._tempered = [module for module in attention if getattr(module, "attn_temperature_tuning", False)]
        for module in self._tempered:
            override(module, _AtItsPositions)
        paths = {module: path for path, module in self.named_modules()}
        self.caches: dict[str, KVCache] = {paths[each]: each.kv_cache for each in attention if each.writes_cache}
        self._states: dict[str, RecurrentState] = {
            f"{paths[mixer]}.state{number}": state for mixer in mixers for number, state in enumerate(mixer.states)
        }
        for each in self.caches.values():
            each.entries = [entry.to(cache_dtype or entry.dtype) for entry in each.entries]
        self.notes = quantise(model, scheme or Scheme())
        set_scan_dtype(list(self._states.values()), _scan_dtype(config))
        self.decoder_layers = _decoder_layers(model, {*attention, *mixers})

    @property
    def layout(self) -> StateLayout:
        sizes = Counter[Reach]()
        for each in self.caches.values():
            sizes[each.reach] += each.token_bytes
        fixed = sum(state.entry.nbytes for state in self._states.values() if state.entry is not None)
        return StateLayout(tuple(sizes.items()), fixed)

    @property
    def weight_bytes(self) -> int:
        return sum(tensor.nbytes for tensor in (*self.parameters(), *self.buffers()))

    def allocate(self, step: Step, continues: bool = False) -> None:
        """Makes a step's state. If it `continues` the last step, its first sequences are that one's."""
        holders: list[KVCache | RecurrentState] = [*self.caches.values(), *self._states.values()]
        saved = [holder.saved() for holder in holders] if continues else []
        slots = cache((self.paging or Paging(1)).slots)
        for each in self.caches.values():
            each.allocate(step, self.paging, slots)
        for state in self._states.values():
            state.allocate(step)
        for holder, sequences in zip(holders, saved, strict=False):
            holder.restore(iter(sequences))
        spans = [range(context - group.tokens, context) for group in step.groups for context in group.contexts]
        self.positions = torch.tensor([[position for span in spans for position in span] + [0] * step.padding])
        for module in self._tempered:
            module.positions = self.positions
        lengths = [len(span) for span in spans]
        self._last: slice | Tensor = slice(lengths[0] - 1, sum(lengths), lengths[0])
        if len(set(lengths)) > 1:
            self._last = torch.tensor(list(accumulate(lengths))) - 1
        if self.routing:
            sizes = len(self._experts), self._experts[0].expert_count, self._routed[0]
            for experts, routes in zip(self._experts, self.routing.routes(step.tokens, *sizes), strict=True):
                experts.routes = routes

    def state(self) -> Iterator[tuple[str, Tensor]]:
        """The tensors that `allocate` made, named as if they were their modules' buffers."""
        for path, each in self.caches.items():
            for group in each.groups:
                names = ("keys", "values") if len(group.tensors) > 1 else ("latents",)
                yield from ((f"{path}.kv_cache.{name}", x) for name, x in zip(names, group.tensors, strict=True))
                if isinstance(group, PagedCache):
                    yield f"{path}.kv_cache.slots", group.slots
        yield from ((path, tensor) for path, state in self._states.items() for tensor in state.tensors)

    def logits(self, tokens: Tensor) -> Tensor:
        """For each sequence's next token. `tokens` is one row, with the new ones of each sequence in turn."""
        outputs = self.model(tokens, position_ids=self.positions, use_cache=False, logits_to_keep=self._last)
        logits: Tensor = outputs.logits
        # Some models compute the logits of every position, whatever they are asked for.
        return logits[0, self._last] if logits.shape[1] == tokens.shape[1] else logits[0]

    def forward(self, tokens: Tensor) -> Tensor:
        return self.logits(tokens).argmax(-1)


class _AtItsPositions:
    """Llama 4 scales some queries by their positions, which it counts from the length of transformers' cache."""

    positions: Tensor

    def forward(self, *arguments: Any, **keywords: Any) -> Any:
        return super().forward(*arguments, **keywords | {"past_key_values": _Offsets(self.positions[0])})  # type: ignore[misc]


class _Offsets:
    def __init__(self, positions: Tensor) -> None:
        self._positions = positions

    def get_seq_length(self, _: int) -> Tensor:
        return self._positions - torch.arange(len(self._positions))

    def update(self, keys: Tensor, values: Tensor, _: int) -> tuple[Tensor, Tensor]:
        return keys, values


def _experts_of_a_token(experts: list[Any]) -> list[int]:
    """Has that number once the first layer of experts has run. Configs have many names for it."""
    found: list[int] = []

    def note(_: nn.Module, arguments: Any, keywords: Any) -> None:
        found.append(next(x for x in (*arguments, *keywords.values()) if not x.is_floating_point()).shape[-1])
        hook.remove()

    if experts:
        hook = experts[0].register_forward_pre_hook(note, with_kwargs=True)
    return found


def _scan_dtype(config: Any) -> torch.dtype:
    name = getattr(config, "mamba_ssm_dtype", None) or getattr(config, "mamba_ssm_cache_dtype", None) or "float32"
    if name not in ("float32", "bfloat16", "float16"):
        raise Error(f"a recurrent state in {name!s:.40} is not modelled")
    dtype: torch.dtype = getattr(torch, name)
    return dtype


def _fix_rotary_frequencies(model: nn.Module) -> None:
    """Some models choose them by the sequence's length. That is the host's choice, and changes no cycle."""
    for module in model.modules():
        if hasattr(module, "inv_freq") and getattr(module, "rope_type", None) in ("dynamic", "longrope"):
            vars(module)["rope_type"] = "default"


def _decoder_layers(model: nn.Module, stateful: set[nn.Module]) -> list[nn.Module]:
    stacks = (module for module in model.modules() if isinstance(module, nn.ModuleList))
    return [layer for stack in stacks for layer in stack if not stateful.isdisjoint(layer.modules())]
