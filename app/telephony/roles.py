"""Who speaks on which side of a call, and who may be scored."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import cast

from ..calls import Channel, Role
from .adapter import ProtocolError

_COUNTERPART: dict[Role, Role] = {"customer": "agent", "agent": "customer", "mixed": "mixed"}


def parse_sides(text: str) -> tuple[Role, Role]:
    """`agent,customer` as the roles of sides 0 and 1. One role implies its counterpart."""
    names = [name.strip().lower() for name in text.split(",")]
    if len(names) > 2 or not all(name in _COUNTERPART for name in names):
        raise ProtocolError("roles must be one or two of customer, agent and mixed")
    roles = cast(list[Role], names)
    return roles[0], roles[1] if len(roles) == 2 else _COUNTERPART[roles[0]]


@dataclass(frozen=True)
class Roles:
    """Side 0 is what the tapped party says; side 1 is what that party hears."""

    sides: tuple[Role, Role] = ("customer", "agent")
    scored: Collection[str] = ("customer",)

    def for_call(self, parameters: Mapping[str, object]) -> "Roles":
        """A call may say who is on which side. Only the server says who is scored."""
        # Ignoring a near miss such as `Role` would score an agent as the customer.
        for name, value in parameters.items():
            if name.lower() in ("roles", "role"):
                text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
                return Roles(parse_sides(text), self.scored)
        return self

    def side(self, number: int) -> Channel:
        return Channel(number, self.sides[number], self.sides[number] in self.scored)

    def mix(self) -> Channel:
        """Both sides, summed into one channel."""
        return Channel(0, "mixed", "mixed" in self.scored)
