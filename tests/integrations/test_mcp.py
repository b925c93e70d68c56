import os
import sys

import pytest
from mcp import Client, StdioServerParameters

from buscador.errors import InputError
from buscador.integrations.mcp import create_server


async def test_the_real_client_over_stdio(shop):
    command = ["-m", "buscador", "mcp", "-i", str(shop.path), "--about", "our workshop's manuals"]
    async with Client(StdioServerParameters(command=sys.executable, args=command, env=dict(os.environ))) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert tools.keys() == {"search", "fetch"} and all(tool.annotations.read_only_hint for tool in tools.values())
        assert "workshop's manuals" in tools["search"].description and "tenant (string)" in tools["search"].description
        (found,) = (await client.call_tool("search", {"query": "¿cuándo engrasar?"})).structured_content["results"]
        fetched = (await client.call_tool("fetch", {"id": found["id"]})).structured_content
    assert "cada lunes" in found["text"] and found["start"] > 0
    assert (fetched["id"], fetched["text"], fetched["next"]) == ("manual", found["text"], None)


async def test_a_long_document_is_fetched_in_parts(shop):
    parts, start = [], 0
    async with Client(create_server(shop)) as client:
        while start is not None:
            part = (await client.call_tool("fetch", {"id": "manual", "start": start, "length": 999})).structured_content
            parts.append(part["text"])
            start = part["next"]
    assert len(parts) > 2 and "".join(parts) == shop.get("manual").text


async def test_the_servers_filter_bounds_both_tools(shop):
    async with Client(create_server(shop, filter={"tenant": "norte"})) as client:
        found = await client.call_tool("search", {"query": "torno", "filter": "tenant:sur OR tenant:norte"})
        assert [each["document"] for each in found.structured_content["results"]] == ["d2"]
        fetched = [await client.call_tool("fetch", {"id": id}) for id in ("d2", "d2#p2", "d1", "manual#p2", "none")]
    assert [each.is_error for each in fetched] == [False, True, True, True, True]


async def test_a_model_is_told_what_went_wrong(shop):
    async with Client(create_server(shop)) as client:
        wrong = await client.call_tool("search", {"query": "torno", "filter": "autor:x"})
        nothing = await client.call_tool("search", {"query": "conpra"})
    assert wrong.is_error and "there is no field 'autor'" in wrong.content[0].text
    assert nothing.structured_content["suggestion"] == "compra"
    with pytest.raises(InputError, match="autor"):
        create_server(shop, filter="autor:x")


def test_a_missing_extra_names_its_command(cli, shop, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    monkeypatch.delitem(sys.modules, "buscador.integrations.mcp")
    assert 'pip install ".[mcp]"' in cli("mcp", "-i", shop.path, status=2).stderr
