"""What requests and answers hold. A request's search options are made from `SearchOptions`."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, create_model

from buscador import limits
from buscador.rag.context import BUDGET, DIVERSITY
from buscador.search import options

Query = Annotated[str, Field(max_length=limits.QUERY_CHARACTERS, examples=["compra de máquinas"])]
Value = str | int | float | bool
Values = Annotated[list[Value], Field(max_length=limits.HTTP_FILTER_VALUES)]
Filter = str | Annotated[dict[str, Value | Values], Field(max_length=32)]
COUNTED_VALUES = 100


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


def _options(name: str, leave_out: tuple[str, ...], **most: int) -> Any:
    """Options are None until given, so that the index's saved defaults apply."""
    kinds: dict[str, Any] = {
        "filter": Filter | Annotated[list[Filter], Field(max_length=32)],
        "vector": Annotated[list[float], Field(max_length=limits.DIMENSIONS)],
    }
    fields: dict[str, Any] = {}
    for option, default in options.SearchOptions._field_defaults.items():
        kind = kinds.get(option, type(default))
        if option in options._CHOICES:
            kind = Literal[options._CHOICES[option]]
        elif option in options._RANGES:
            low, high = options._RANGES[option]
            kind = Annotated[kind, Field(ge=low, le=most.get(option, high))]
        if option not in leave_out:
            fields[option] = (kind | None, None)
    return create_model(name, __base__=Body, **fields)


_SearchOptions: Any = _options("SearchOptions", (), k=limits.HTTP_HITS, offset=10 * limits.HTTP_HITS)
_ContextOptions: Any = _options("ContextOptions", ("unit", "offset", "explain"), k=limits.CONTEXT_PASSAGES)


class Searching(_SearchOptions):
    text: bool = Field(True, description="Give each hit's whole text.")
    count: bool = Field(False, description="Give `total`, the exact number of matches.")
    count_by: list[str] = Field(
        default_factory=list,
        max_length=16,
        description=f"Give `counts`: the matches for the {COUNTED_VALUES} commonest values of each of these fields.",
    )
    suggest: bool = Field(False, description="Give `suggestion`, the query with its unknown words corrected.")


class SearchRequest(Searching):
    query: Query


class BatchRequest(Searching):
    queries: list[Query] = Field(min_length=1, max_length=limits.HTTP_BATCH)


class ContextRequest(_ContextOptions):
    query: Query
    also: list[Query] = Field(default_factory=list, max_length=limits.PHRASINGS - 1, description="Other phrasings.")
    budget: int = Field(BUDGET, ge=1, le=1_000_000, description="The most tokens, by an estimate that errs high.")
    widen: bool = Field(False, description="Add the rest of each passage's section.")
    diversity: float = Field(DIVERSITY, ge=0, le=1)


class UpsertRequest(Body):
    documents: list[dict[str, Any]] = Field(examples=[[{"id": "d1", "text": "Compra de máquinas", "year": 2024}]])


class DeleteRequest(Body):
    ids: list[str]


Name = Annotated[str, Field(min_length=1)]


class GradesRequest(Body):
    grades: dict[Name, dict[Name, float]] = Field(examples=[{"q1": {"d1": 2}}])


class Place(BaseModel):
    number: int
    start: int
    end: int
    page: int | None
    heading: str | None


class Hit(BaseModel):
    rank: int
    id: str
    score: float
    title: str
    snippet: str
    highlights: list[tuple[int, int]] = Field(description="Offsets in `snippet`, in code points.")
    fields: dict[str, Any]
    document: str
    passage: Place
    text: str | None = None
    explanation: dict[str, float] | None = None


class SearchAnswer(BaseModel):
    hits: list[Hit]
    total: int | None = None
    counts: dict[str, dict[str, int]] | None = None
    suggestion: str | None = None
    reason: str | None = Field(None, description="Why there are no hits.")


class BatchAnswer(BaseModel):
    results: list[SearchAnswer]


class Document(BaseModel):
    id: str
    title: str
    text: str
    fields: dict[str, Any]
    file: str | None


class Upserted(BaseModel):
    upserted: int


class Deleted(BaseModel):
    deleted: int


class Qrels(BaseModel):
    qrels: str


class Info(BaseModel):
    name: str
    documents: int
    commit: int
    fields: dict[str, str]
    ranks: list[str] = Field(description="The default comes first.")
    rerank: bool
    writable: bool


class Health(BaseModel):
    status: Literal["ok", "stale"] = Field(
        description="`stale`: the last commit can't be opened, so an earlier one answers."
    )


class Refusal(BaseModel):
    detail: str
