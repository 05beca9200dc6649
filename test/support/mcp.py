"""A small MCP client on stdio, and a warehouse that is slow enough to watch a call in flight."""

from __future__ import annotations

import itertools
import json
import queue
import sqlite3
import subprocess
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from support.product import BIN, Json, Product, base_config

PATIENCE = 60
META = "io.modelcontextprotocol/"
STATELESS = {META + "protocolVersion": "2026-07-28", META + "clientCapabilities": {}}


def slow_config(folder: Path) -> Json:
    """Its warehouse has `quick`, a table of three rows, and `endless`, a view whose scan never ends."""
    with closing(sqlite3.connect(folder / "warehouse.db")) as db:
        db.executescript("""
            create table quick (n integer);
            insert into quick values (1), (2), (3);
            create view endless as with recursive up(n) as (select 1 union all select n + 1 from up) select n from up;
        """)
    return base_config() | {"connections": {"warehouse": {"type": "sqlite", "path": "warehouse.db"}}}


def row_count(check: Json) -> int:
    """From a result of run_quality_check."""
    return int(next(metric["value"] for metric in check["metrics"] if metric["type"] == "volume"))


def message(id: object, method: str, **params: object) -> Json:
    """A request, or with no id a notification."""
    return {"jsonrpc": "2.0", "method": method, "params": params} | ({} if id is None else {"id": id})


class Client:
    """Leaving the `with` block ends the server's input. It must then exit cleanly, with nothing on standard error."""

    def __init__(self, product: Product, agent: str = "dw-quality", launcher: Path | None = None) -> None:
        command = [str(launcher), agent] if launcher else [str(BIN / agent)]
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            command, env=product.env, cwd=product.folder, stdin=pipe, stdout=pipe, stderr=pipe
        )
        self.unclaimed: list[Any] = []  # what came while something else was awaited
        self._ids = itertools.count(1)
        self._lines: queue.Queue[bytes] = queue.Queue()
        threading.Thread(target=self._read, daemon=True).start()

    def __enter__(self) -> Client:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        assert self.process.stderr
        try:
            self.end_input()
            outcome = self.process.wait(PATIENCE), self.process.stderr.read()
            assert failure or outcome == (0, b""), outcome
        finally:
            self.process.kill()

    def end_input(self) -> None:
        assert self.process.stdin
        with suppress(BrokenPipeError):
            self.process.stdin.close()

    def send(self, line: object) -> None:
        """Bytes go as they are, and anything else as JSON."""
        assert self.process.stdin
        self.process.stdin.write((line if isinstance(line, bytes) else json.dumps(line).encode()) + b"\n")
        self.process.stdin.flush()

    def receive(self, wanted: Callable[[Any], object] = lambda _: True) -> Any:
        while not (found := [each for each in self.unclaimed if wanted(each)]):
            line = self._lines.get(timeout=PATIENCE)
            assert line, "the server closed its output"
            self.unclaimed.append(json.loads(line))
        self.unclaimed.remove(found[0])
        return found[0]

    def reply_to(self, id: object) -> Json:
        reply: Json = self.receive(lambda each: each.get("id") == id)
        return reply

    def request(self, method: str, **params: object) -> Json:
        id = next(self._ids)
        self.send(message(id, method, **params))
        return self.reply_to(id)

    def initialize(self, revision: str = "2025-11-25") -> Json:
        info = {"name": "test", "version": "0"}
        result: Json = self.request("initialize", protocolVersion=revision, capabilities={}, clientInfo=info)["result"]
        self.send(message(None, "notifications/initialized"))
        return result

    def call(self, tool: str, **arguments: object) -> Json:
        result: Json = self.request("tools/call", name=tool, arguments=arguments)["result"]
        return result

    def count(self, table: str) -> int:
        result = self.call("run_quality_check", datasetId=table)
        assert not result["isError"], result
        return row_count(json.loads(result["content"][0]["text"]))

    def begin_endless(self, id: str) -> Json:
        """Returns the call's first progress, which shows that a lane has it."""
        arguments = {"datasetId": "endless"}
        self.send(message(id, "tools/call", name="run_quality_check", arguments=arguments, _meta={"progressToken": id}))
        progress: Json = self.receive(lambda each: each.get("params", {}).get("progressToken") == id)["params"]
        return progress

    def cancel(self, id: object) -> None:
        self.send(message(None, "notifications/cancelled", requestId=id))

    def _read(self) -> None:
        assert self.process.stdout
        for line in self.process.stdout:
            self._lines.put(line)
        self._lines.put(b"")


def tool_error(result: Json) -> str:
    assert result["isError"] and "structuredContent" not in result, result
    return str(json.loads(result["content"][0]["text"])["error"]["message"])
