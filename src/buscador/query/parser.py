"""The query syntax, by recursive descent. NOT binds tightest, then AND, then OR."""

import re
from collections.abc import Callable

from buscador import limits
from buscador.errors import InputError, LimitError
from buscador.query.tree import (
    EVERYTHING,
    NOTHING,
    And,
    Equals,
    Fuzzy,
    Node,
    Not,
    Or,
    Phrase,
    Prefix,
    Range,
    Sequence,
    Words,
)

ZONES = ("title", "text")
_QUOTED = r"""["“”](?:[^"“”\\]|\\.)*+["“”]|«[^«»]*+»"""
# A token is a sign, a field and a body; the first two may be empty.
_TOKEN = re.compile(
    rf"""(?=\S)([-+](?=[\w("“«]))?
    (?:([^\W\d][\w.-]*+|{_QUOTED}):(?=[^\s)]))?
    ((?:{_QUOTED})(?:~\d*)?|(?<=:)[\[{{](?:{_QUOTED}|[^\]}}"])*+[\]}}]|[^\s()"“”«»]+|.)""",
    re.VERBOSE | re.DOTALL,
)
_RANGE = re.compile(rf"([\[{{])\s*({_QUOTED}|\S+)\s+(?i:TO)\s+({_QUOTED}|\S+?)\s*([\]}}])")
_COMPARISON = re.compile(r"([<>])(=?)(.+)")
_FUZZY = re.compile(r"(.*\w)~([0-9]*)")
_HAS_WORD = re.compile(r"[^\W_]")
_OPERATORS = frozenset({"AND", "OR", "NOT"})
_END = ("", "", "")


class QuerySyntaxError(InputError):
    """`position` counts characters from 0."""

    def __init__(self, text: str, position: int, cause: str) -> None:
        before, after = text[max(position - 30, 0) : position], text[position : position + 30]
        super().__init__(f"{cause}, at position {position + 1}: {before}▶{after}")
        self.position = position


def check_length(text: str) -> None:
    if not isinstance(text, str):
        raise InputError(f"a query is text, not {type(text).__name__}")
    if len(text) > limits.QUERY_CHARACTERS:
        raise LimitError(f"a query or filter has at most {limits.QUERY_CHARACTERS:,} characters, not {len(text):,}")


def parse(text: str, ranked: bool, field_named: Callable[[str], str]) -> Node:
    """Neighbours are joined by AND unless `ranked`. `field_named` gives a field's true name, or raises InputError."""
    check_length(text)
    # The two commonest expressions need no descent.
    if text[:1] == '"' == text[-1] and text[1:-1].replace(" ", "").isalnum():
        return Phrase(text[1:-1])
    if len(words := text.split(" AND ")) > 1 and all(map(str.isalnum, words)) and _OPERATORS.isdisjoint(words):
        return And(tuple(map(Words, words)))
    parser = _Parser(text, ranked, field_named)
    node = parser.group("", 0)
    if parser.tokens[parser.at] is not _END:
        raise parser.error("this ) closes nothing")
    return node or NOTHING


def _unquoted(text: str) -> str:
    return re.sub(r'\\(["“”\\])', r"\1", text[1:-1]) if text[0] in '"“”«' else text


def _joined(kind: type[And] | type[Or], nodes: list[Node | None]) -> Node | None:
    """None stands for an operand that is only punctuation."""
    children = tuple(filter(None, nodes))
    return kind(children) if len(children) > 1 else children[0] if children else None


class _Parser:
    def __init__(self, text: str, ranked: bool, field_named: Callable[[str], str]) -> None:
        self.text, self.ranked, self.field_named = text, ranked, field_named
        self.tokens: list[tuple[str, str, str]] = [*_TOKEN.findall(text), _END]
        self.at = 0

    def error(self, cause: str, back: int = 0) -> QuerySyntaxError:
        starts = [*(match.start() for match in _TOKEN.finditer(self.text)), len(self.text)]
        return QuerySyntaxError(self.text, starts[self.at - back], cause)

    def take(self, operator: str) -> bool:
        found = self.tokens[self.at] == ("", "", operator)
        self.at += found
        return found

    def group(self, field: str, depth: int) -> Node | None:
        """Everything up to a closing parenthesis or the end."""
        must: list[Node] = []
        should: list[Node] = []
        while self.tokens[self.at][2] not in (")", ""):
            first = self.at
            node = self.any_of(field, depth)
            if not self.ranked:
                return node
            if node:
                required = isinstance(node, Not | Phrase | Equals | Range) or self.tokens[first][0] == "+"
                (must if (required or self.tokens[first][1]) and not self.is_choice(first) else should).append(node)
        if len(must) + len(should) == 1 and not isinstance((must + should)[0], Words | Prefix | Fuzzy | Or):
            return (must + should)[0]
        return Sequence(tuple(must), tuple(should)) if must or should else None

    def is_choice(self, first: int) -> bool:
        """Whether the tokens just read have an OR outside parentheses."""
        depth = 0
        for token in self.tokens[first : self.at]:
            depth += (token[2] == "(") - (token[2] == ")")
            if not depth and token == ("", "", "OR"):
                return True
        return False

    def any_of(self, field: str, depth: int) -> Node | None:
        nodes = [self.all_of(field, depth)]
        while self.take("OR"):
            nodes.append(self.all_of(field, depth))
        return nodes[0] if len(nodes) == 1 else _joined(Or, nodes)

    def all_of(self, field: str, depth: int) -> Node | None:
        nodes = [self.operand(field, depth)]
        while self.take("AND") or not (self.ranked or self.tokens[self.at] in (_END, ("", "", ")"), ("", "", "OR"))):
            nodes.append(self.operand(field, depth))
        return nodes[0] if len(nodes) == 1 else _joined(And, nodes)

    def operand(self, field: str, depth: int) -> Node | None:
        if depth > limits.QUERY_NESTING:
            raise LimitError(f"a query nests at most {limits.QUERY_NESTING} deep: use fewer parentheses or NOTs")
        sign, name, body = self.tokens[self.at]
        if not (sign or name):
            if body in (")", "", "AND", "OR"):
                raise self.error(f"a word is missing before {body or 'the end'}")
            if body == "NOT":
                self.at += 1
                node = self.operand(field, depth + 1)
                return node and Not(node)
        if name:
            name = _unquoted(name)
            try:
                field = name.lower() if name.lower() in ZONES else self.field_named(name)
            except InputError as error:
                raise self.error(str(error)) from None
        opening, self.at = self.at, self.at + 1
        if body == "(":
            node = self.group(field, depth + 1)
            if not self.take(")"):
                raise self.error("this ( is never closed", self.at - opening)
            if self.at == opening + 2:
                raise self.error("these parentheses are empty", 2)
        elif body in '"“”«»':
            raise self.error("this quotation mark is never closed", 1)
        else:
            node = self.words(body, field or None) if field in ("", *ZONES) else self.value(field, body)
        return Not(node) if node and sign == "-" else node

    def words(self, body: str, zone: str | None) -> Node | None:
        if not (body.isalnum() or _HAS_WORD.search(body)):
            return EVERYTHING if body == "*" else None
        if body[0] in '"“”«':
            quoted, _, slop = body.rpartition("~") if body[-1] not in '"“”»' else (body, "", "")
            return Phrase(_unquoted(quoted), int(slop[:7] or 0), zone) if _HAS_WORD.search(quoted) else None
        fuzzy = "~" in body and _FUZZY.fullmatch(body)
        if zone and (fuzzy or body[-1] == "*"):
            raise self.error(f"{zone}: takes words and phrases, without * or ~", 1)
        if fuzzy:
            if fuzzy[2] not in ("", "0", "1", "2"):
                raise self.error("a fuzzy word allows 0, 1 or 2 edits", 1)
            return Fuzzy(fuzzy[1], int(fuzzy[2]) if fuzzy[2] else None)
        return Phrase(body, 0, zone) if zone else Prefix(body[:-1]) if body[-1] == "*" else Words(body)

    def value(self, field: str, body: str) -> Node:
        if body[0] in "[{":
            if not (found := _RANGE.fullmatch(body)):
                raise self.error("a range is written [low TO high], with * for an open end", 1)
            low, high = (None if bound == "*" else _unquoted(bound) for bound in (found[2], found[3]))
            return Range(field, low, high, found[1] == "[", found[4] == "]")
        if found := _COMPARISON.fullmatch(body):
            low, high = (found[3], None) if found[1] == ">" else (None, found[3])
            return Range(field, low, high, bool(found[2]), bool(found[2]))
        if body[0] in '"“”«' and body[-1] not in '"“”»':
            raise self.error("a field's value takes no ~", 1)
        return Range(field, None, None) if body == "*" else Equals(field, _unquoted(body))
