"""The tree of a query, and what follows from it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any


@dataclass(slots=True, unsafe_hash=True)
class Words:
    """Text between spaces. As an operand, its words are a phrase (O'Higgins); in `Sequence.should`, any will do."""

    text: str


@dataclass(slots=True, unsafe_hash=True)
class Phrase:
    """Words in a row or, with `slop`, in any order with that many others between. `zone` is "title" or "text"."""

    text: str
    slop: int = 0
    zone: str | None = None


@dataclass(slots=True, unsafe_hash=True)
class Prefix:
    text: str


@dataclass(slots=True, unsafe_hash=True)
class Fuzzy:
    text: str
    edits: int | None = None


@dataclass(slots=True, unsafe_hash=True)
class Equals:
    field: str
    value: Any


@dataclass(slots=True, unsafe_hash=True)
class Range:
    """A bound of None is open."""

    field: str
    low: Any
    high: Any
    include_low: bool = True
    include_high: bool = True


@dataclass(slots=True, unsafe_hash=True)
class And:
    children: tuple["Node", ...]


@dataclass(slots=True, unsafe_hash=True)
class Or:
    children: tuple["Node", ...]


@dataclass(slots=True, unsafe_hash=True)
class Not:
    child: "Node"


@dataclass(slots=True, unsafe_hash=True)
class Sequence:
    """Neighbours under a ranking. Unless `must` has words to find, a document needs one of `should` too."""

    must: tuple["Node", ...]
    should: tuple["Node", ...]


Leaf = Words | Phrase | Prefix | Fuzzy
Node = Leaf | Equals | Range | And | Or | Not | Sequence
EVERYTHING, NOTHING = And(()), Or(())


def positive_leaves(node: Node, positive: bool = True) -> Iterator[Leaf]:
    """The words that a query looks for, rather than rules out."""
    if isinstance(node, Not):
        yield from positive_leaves(node.child, not positive)
    elif isinstance(node, And | Or | Sequence):
        for child in node.must + node.should if isinstance(node, Sequence) else node.children:
            yield from positive_leaves(child, positive)
    elif positive and isinstance(node, Leaf):
        yield node


def needs_should(node: Sequence) -> bool:
    return bool(node.should) and not any(positive_leaves(And(node.must)))


def constraint(node: Node) -> Node:
    """What a document has to satisfy when it need not have any of the loose words, as in dense search."""
    if isinstance(node, Words | Prefix | Fuzzy):
        return EVERYTHING
    if isinstance(node, Or):
        children = tuple(map(constraint, node.children))
        return EVERYTHING if EVERYTHING in children else Or(children)
    if isinstance(node, Sequence):
        loose = constraint(Or(node.should)) if needs_should(node) else EVERYTHING
        return And(node.must if loose == EVERYTHING else (*node.must, loose))
    return node
