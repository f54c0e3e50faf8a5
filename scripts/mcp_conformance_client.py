#!/usr/bin/env python3
"""The client that the MCP conformance suite drives: the real binary, used as a person would.

    conformance client --command "scripts/mcp_conformance_client.py BINARY" --requirements REVISION

A scripted model calls each of the server's tools. When praisonai asks for a login, this runs
`praisonai mcp login` with curl as the browser. When it asks about a form, this sends the defaults.
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]

SERVER = "suite"
MAX_LOGINS = 3
CLIENT_DOCUMENT = "https://conformance-test.local/client-metadata.json"
SAMPLES: Json = {"string": "text", "number": 2, "integer": 2, "boolean": True, "array": [], "object": {}}
CONTEXT: Json = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))


def calls_for(tools: list[Json]) -> list[Json]:
    """The calls that the scenario asks for, or else one of each tool."""
    prefix = f"mcp__{SERVER}__"
    if "toolCalls" in CONTEXT:
        return [{"name": prefix + call["name"], "arguments": call["arguments"]} for call in CONTEXT["toolCalls"]]
    calls = []
    for tool in tools:
        if tool["name"].startswith(prefix):
            fields = tool["parameters"].get("properties", {})
            arguments = {name: SAMPLES.get(str(field.get("type")), "text") for name, field in fields.items()}
            calls.append({"name": tool["name"], "arguments": arguments})
    return calls


class Model(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        has_called = any(message["role"] == "tool" for message in request["messages"])
        calls = [] if has_called else calls_for([tool["function"] for tool in request["tools"]])
        listed = [
            {"index": index, "id": f"c{index}", "function": {**call, "arguments": json.dumps(call["arguments"])}}
            for index, call in enumerate(calls)
        ]
        choice = {"delta": {"content": "Done.", "tool_calls": listed}, "finish_reason": "stop"}
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        self.wfile.write(f"data: {json.dumps({'choices': [choice]})}\n\ndata: [DONE]\n\n".encode())

    def log_message(self, format: str, *arguments: object) -> None:
        pass


def converse(binary: str, folder: str, environment: dict[str, str]) -> str:
    """Has one turn, and gives its events."""
    command = [binary, "--jsonl", "--approval", "bypass", "--model", "scripted"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, cwd=folder, env=environment, stdin=pipe, stdout=pipe, text=True) as agent:
        assert agent.stdin and agent.stdout
        print(json.dumps({"command": "input", "text": "Go"}), file=agent.stdin, flush=True)
        events = ""
        for line in agent.stdout:
            events += line
            event = json.loads(line)
            if event["event_type"] == "tool_approval_required":
                choices = event["data"]["preview"]["choices"]
                text = next((choice for choice in choices if "defaults" in choice), "1")
                answer = {"command": "answer", "call_id": event["data"]["call_id"], "answer": {"reply": {"text": text}}}
                print(json.dumps(answer), file=agent.stdin, flush=True)
            elif event["event_type"] in ("run_completed", "run_failed"):
                agent.stdin.close()
    return events


def main() -> int:
    binary, url = str(Path(sys.argv[1]).resolve()), sys.argv[2]
    model = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=model.serve_forever, daemon=True).start()
    oauth = {
        "clientId": CONTEXT.get("client_id"),
        "clientSecret": CONTEXT.get("client_secret"),
        "clientMetadataUrl": CLIENT_DOCUMENT,
    }
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryDirectory() as folder:
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": home,
            "BROWSER": "curl --silent --location",
            "OPENAI_BASE_URL": f"http://127.0.0.1:{model.server_port}/v1",
            "PRAISONAI_CONFIG_CONTENT": json.dumps({"mcp": {"servers": {SERVER: {"url": url, "oauth": oauth}}}}),
        }
        for _ in range(MAX_LOGINS):
            events = converse(binary, folder, environment)
            print(events)
            if f"mcp login {SERVER}" not in events:
                return 0
            login = [binary, "mcp", "login", SERVER]
            if subprocess.run(login, cwd=folder, env=environment, stdin=subprocess.DEVNULL, check=False).returncode:
                return 1
    return 1


if __name__ == "__main__":
    sys.exit(main())
