import asyncio
import os
import threading

import pytest

from buscador import Index

# Set before any framework is imported, so that none reports its use.
os.environ |= {"HAYSTACK_TELEMETRY_ENABLED": "false", "LANGSMITH_TRACING": "false", "LANGCHAIN_TRACING_V2": "false"}
LONG = " ".join(f"Frase {n} de relleno sin interés." for n in range(80)) + " El torno se engrasa cada lunes."


@pytest.fixture
def shop(make_index):
    return make_index(
        {"id": "manual", "title": "Manual", "text": f"Un torno gira. {LONG}", "tenant": "sur"},
        {"id": "d1", "text": "Compra de un torno", "tenant": "sur", "source": "compras"},
        {"id": "d2", "text": "Venta de un torno viejo", "tenant": "norte"},
        lang="es",
    )


@pytest.fixture
def leaves_the_loop_free(monkeypatch):
    """Await a call whose search goes on only if the event loop does."""

    async def check(call):
        loop, search = asyncio.get_running_loop(), Index.search

        def waiting(*arguments, **options):
            turned = threading.Event()
            loop.call_soon_threadsafe(turned.set)
            assert turned.wait(5), "the search blocks the event loop"
            return search(*arguments, **options)

        monkeypatch.setattr(Index, "search", waiting)
        return await call

    return check
