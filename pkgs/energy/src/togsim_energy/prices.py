"""The energy table at one node."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

from attrs import asdict, field, frozen

from togsim_energy.table import Entries, built_in_entries
from togsim_target import Technology


@frozen
class InstructionCost:
    """What a plug-in states of its instruction: the energy of one element, and the area of one core's unit."""

    name: str
    energy_pj: float | None = None
    area_mm2: float | None = None


@frozen
class Prices:
    """The value of every entry. A report keeps them, so it needs no file. `replaced` names those that a user gave."""

    entries: Mapping[str, float] = field(hash=False)
    replaced: tuple[str, ...] = ()
    instructions: tuple[InstructionCost, ...] = ()

    @classmethod
    def of(cls, technology: Technology, replacements: Entries, instructions: Sequence[InstructionCost] = ()) -> Self:
        entries = {
            key: replacements.get(key, entry).at(technology.process_nm, entry)
            for key, entry in built_in_entries().items()
        }
        return cls(entries, tuple(replacements), tuple(instructions))

    def provenance(self, technology: Technology) -> Iterator[str]:
        yield (
            f"Energy and area are estimates for {technology.process_nm:g} nm, from a table that draws on Horowitz "
            "(ISSCC 2014) and Jouppi et al. (ISCA 2021). The built-in table has been checked only against the "
            "published power and die sizes of whole TPUv3 and TPUv4 chips."
        )
        if self.replaced:
            yield f"{technology.energy_table} replaces these entries of the energy table: {', '.join(self.replaced)}."
        for each in self.instructions:
            costs = {"energy": each.energy_pj, "area": each.area_mm2}
            if lacking := " or ".join(name for name, cost in costs.items() if cost is None):
                yield f"The instruction {each.name} states no {lacking}, so a special-function unit's is assumed."

    def to_dict(self) -> dict[str, Any]:
        instructions = [asdict(each) for each in self.instructions]
        return {"entries": dict(self.entries), "replaced": list(self.replaced), "instructions": instructions}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        instructions = tuple(InstructionCost(**each) for each in data["instructions"])
        return cls(dict(data["entries"]), tuple(data["replaced"]), instructions)
