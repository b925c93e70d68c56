"""Who may do what. An `Access` that would leave an index open to others can't be made."""

import re
from dataclasses import dataclass, field
from hmac import compare_digest
from ipaddress import ip_address

from starlette.exceptions import HTTPException

from buscador.errors import InputError

TOKEN, WRITE_TOKEN = "BUSCADOR_TOKEN", "BUSCADOR_WRITE_TOKEN"
SHORTEST_TOKEN = 16
_HOW = "such as the output of `openssl rand -hex 24`"
_AUTHORITY = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9._-]+))(?::\d{1,5})?")
Headers = dict[bytes, bytes]


def _is_loopback(name: str) -> bool:
    return name == "localhost" or (_is_address(name) and ip_address(name).is_loopback)


def _is_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True


def _host_name(authority: str) -> str:
    found = _AUTHORITY.fullmatch(authority.lower())
    return found[1] or found[2] if found else ""


@dataclass(frozen=True)
class Access:
    """`names` are further host names to answer to. `token` guards every call, and `write_token` the writes alone."""

    host: str = "127.0.0.1"
    names: tuple[str, ...] = ()
    writable: bool = False
    token: str | None = field(default=None, repr=False)
    write_token: str | None = field(default=None, repr=False)
    rerank: bool = False

    def __post_init__(self) -> None:
        for name, token in ((TOKEN, self.token), (WRITE_TOKEN, self.write_token)):
            if token and not re.fullmatch(rf"[!-~]{{{SHORTEST_TOKEN},}}", token):
                raise InputError(f"{name} must be {SHORTEST_TOKEN} or more ASCII characters with no spaces, {_HOW}")
        for name in self.names:
            if not _host_name(name):
                raise InputError(f"{name!r} is not a host name: write it like search.example.org")
        if not self.token and (self.names or not _is_loopback(self.host.lower())):
            place = self.names[0] if self.names else self.host or "every address"
            raise InputError(f"other machines could search the index at {place}: set {TOKEN} to a secret, {_HOW}")
        if self.writable and not (self.token or self.write_token):
            raise InputError(f"writes need a token: set {WRITE_TOKEN} to a secret, {_HOW}")

    def knows(self, authority: bytes) -> bool:
        """Whether a Host header is ours. Any other name could be a page's own, pointed here by DNS rebinding."""
        name, own = _host_name(authority.decode("latin-1")), self.host.lower()
        if not name:
            return False
        if _is_loopback(name) or name in (own, *map(_host_name, self.names)):
            return True
        return _is_address(name) and not _is_loopback(own)

    def check(self, headers: Headers, writing: bool) -> None:
        """Raise unless a call may go ahead."""
        if self._from_another_site(headers):
            raise HTTPException(403, "calls from another site's pages are refused: call from your back end")
        if writing and not self.writable:
            raise HTTPException(403, "this server is read-only: start it with --writable")
        if not writing and not self.token:
            return
        scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
        tokens = (self.write_token or self.token,) if writing else (self.token, self.write_token)
        if scheme.lower() != b"bearer" or not any(t and compare_digest(given.strip(), t.encode()) for t in tokens):
            advice = f"send the {'write ' * writing}token as `Authorization: Bearer TOKEN`"
            raise HTTPException(401, advice, {"WWW-Authenticate": "Bearer"})

    def _from_another_site(self, headers: Headers) -> bool:
        if (site := headers.get(b"sec-fetch-site")) and site not in (b"same-origin", b"none"):
            return True
        if (origin := headers.get(b"origin")) is None:
            return False
        # A proxy may rewrite Host, and the page's origin is then one of the names that we were given.
        authority = origin.partition(b"://")[2].lower()
        named = authority.decode("latin-1") in map(str.lower, self.names)
        return authority != headers.get(b"host", b"").lower() and not named
