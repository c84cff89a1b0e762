"""An editor's side of the Language Server Protocol, for the real yaml-language-server."""

import itertools
import json
import subprocess
from contextlib import contextmanager

from tests.support.shared import require_program


@contextmanager
def yaml_language_server(schemas):
    """`schemas` has a pattern of file names for the path of each JSON Schema."""
    program = [require_program("yaml-language-server"), "--stdio"]
    with subprocess.Popen(program, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield Editor(process, schemas)
        finally:
            process.kill()


class Editor:
    def __init__(self, process, schemas):
        self._process, self._ids, self._problems = process, itertools.count(1), {}
        self._settings = {
            "validate": True,
            "hover": True,
            "completion": True,
            "schemas": {path.as_uri(): pattern for path, pattern in schemas.items()},
            # These would download catalogs.
            "schemaStore": {"enable": False},
            "kubernetesCRDStore": {"enable": False},
        }
        capabilities = {"workspace": {"configuration": True}}
        self._ask("initialize", {"processId": None, "rootUri": None, "capabilities": capabilities})
        self._send({"method": "initialized", "params": {}})
        while self._receive().get("method") != "workspace/configuration":
            pass

    def problems(self, files):
        """The line, from 1, and the message of each problem in each text, by the file's name."""
        uris = {name: self._open(name, text) for name, text in files.items()}
        while not self._problems.keys() >= set(uris.values()):
            self._receive()
        return {
            name: [(each["range"]["start"]["line"] + 1, each["message"]) for each in self._problems[uri]]
            for name, uri in uris.items()
        }

    def completions(self, name, text):
        """What is offered where the text has a `|`."""
        return {item["label"] for item in self._at_cursor("completion", name, text)["items"]}

    def hover(self, name, text):
        return self._at_cursor("hover", name, text)["contents"]["value"]

    def _at_cursor(self, method, name, text):
        before = text.partition("|")[0].split("\n")
        uri = self._open(name, text.replace("|", "", 1))
        position = {"line": len(before) - 1, "character": len(before[-1])}
        return self._ask(f"textDocument/{method}", {"textDocument": {"uri": uri}, "position": position})

    def _open(self, name, text):
        uri = f"file:///{next(self._ids)}/{name.rpartition('/')[2]}"
        document = {"uri": uri, "languageId": "yaml", "version": 1, "text": text}
        self._send({"method": "textDocument/didOpen", "params": {"textDocument": document}})
        return uri

    def _ask(self, method, params):
        self._send({"id": (asked := next(self._ids)), "method": method, "params": params})
        while "method" in (message := self._receive()) or message["id"] != asked:
            pass
        return message["result"]

    def _send(self, message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self._process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self._process.stdin.flush()

    def _receive(self):
        length = None
        while line := self._process.stdout.readline().strip():
            length = int(line.partition(b":")[2]) if line.startswith(b"Content-Length") else length
        assert length, "The language server has ended."
        message = json.loads(self._process.stdout.read(length))
        method, params = message.get("method"), message.get("params")
        if method == "textDocument/publishDiagnostics":
            self._problems[params["uri"]] = params["diagnostics"]
        elif method == "workspace/configuration":
            settings = [self._settings if item["section"] == "yaml" else {} for item in params["items"]]
            self._send({"id": message["id"], "result": settings})
        elif method and "id" in message:
            self._send({"id": message["id"], "result": None})
        return message
