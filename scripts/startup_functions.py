#!/usr/bin/env python3
"""Writes startup-functions.txt, which build.rs has the linker put side by side. It needs valgrind.

    cargo rustc --release --bin praisonai -- -C strip=none
    scripts/startup_functions.py target/release/praisonai

A start is mostly page faults, and the functions that it runs are otherwise spread over all of the
binary. The list holds the starts of their names, so it ages slowly, and a stale one only costs time.
"""

import bisect
import itertools
import json
import os
import pty
import re
import ssl
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

# How many bytes of other functions the start of a name may take along.
SPARE_BYTES = 200


class Provider(BaseHTTPRequestHandler):
    """Reads a file when it is asked to, and otherwise says a word."""

    protocol_version = "HTTP/1.1"

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        delta: dict[str, object] = {"content": "Done.\n"}
        if request["messages"][-1]["content"].endswith("Read it"):
            function = {"name": "read_file", "arguments": '{"path": "AGENTS.md"}'}
            delta = {"tool_calls": [{"index": 0, "id": "1", "function": function}]}
        usage = {"prompt_tokens": 9, "completion_tokens": 9}
        frame = {"choices": [{"index": 0, "delta": delta, "finish_reason": "stop"}], "usage": usage}
        body = f"data: {json.dumps(frame)}\n\ndata: [DONE]\n\n".encode()
        head = b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n"
        self.wfile.write(head + b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body))


def serve(folder: Path) -> str:
    """Starts the provider, writes its certificate to cert.pem, and gives its URL."""
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=local"
    extensions = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    command = f"{request} {extensions} -keyout key.pem -out cert.pem"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "cert.pem", folder / "key.pem")
    server = ThreadingHTTPServer(("127.0.0.1", 0), Provider)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"https://127.0.0.1:{server.server_port}/v1"


def functions_run(binary: Path, folder: Path) -> set[str]:
    """What two one-shot runs and the start of the REPL call."""
    work = folder / "work"
    subprocess.run(["git", "init", "-q", str(work)], check=True)
    (work / "AGENTS.md").write_text("Be brief.\n")
    (folder / ".praisonai").mkdir()
    config = f"agent: {{base_url: '{serve(folder)}', model: gpt-4o-mini}}\n"
    (folder / ".praisonai/config.yaml").write_text(config)
    environment = {
        "HOME": str(folder),
        "PATH": os.environ["PATH"],
        "TERM": "xterm-256color",
        "OPENAI_API_KEY": "sk-none-of-any-use",
        "SSL_CERT_FILE": str(folder / "cert.pem"),
    }
    options = ["--tool=callgrind", "--demangle=no", "--compress-strings=no", "-q"]
    command = ["valgrind", *options, f"--callgrind-out-file={folder}/calls.%p", str(binary)]
    for prompt in ["Hello", "Read it"]:
        subprocess.run([*command, prompt], cwd=work, env=environment, input=b"", check=True)
    ours, its = pty.openpty()
    with subprocess.Popen(command, cwd=work, env=environment, stdin=its, stdout=its, stderr=its):
        shown = b""
        while "❯".encode() not in shown:
            shown += os.read(ours, 4096)
        os.write(ours, b"\x04")
    profiles = "".join(path.read_text() for path in folder.glob("calls.*"))
    return set(re.findall(r"^fn=([^'\n]+)", profiles, re.MULTILINE))


def name_starts(binary: Path, run: set[str]) -> list[str]:
    """For each function that ran, the shortest start of its name that takes few others along.

    The copies of a generic function differ only in a hash, which depends on the version and on where
    the source came from. A second group has such names without it, for builds with other hashes.
    """
    table = subprocess.check_output(["nm", "--print-size", "--defined-only", binary], text=True)
    symbols = sorted(
        (name, address, int(size, 16))
        for address, size, name in re.findall(r"^(\w+) (\w+) [tT] (\S+)$", table, re.MULTILINE)
    )
    # The linker has folded equal functions, so one that ran may go by several names.
    addresses = {address for name, address, _ in symbols if name in run}
    names = [name for name, _, _ in symbols]
    idle = (0 if address in addresses else size for _, address, size in symbols)
    idle_before = [0, *itertools.accumulate(idle)]

    def idle_bytes(start: str) -> int:
        first, end = bisect.bisect_left(names, start), bisect.bisect_left(names, start + "~")
        return idle_before[end] - idle_before[first]

    close: set[str] = set()
    loose: set[str] = set()
    for name in run.intersection(names):
        stem = re.sub(r"17h[0-9a-f]{16}E.*", "17h", name)
        starts = (name[:length] for length in range(8, len(name)))
        start = next((it for it in starts if idle_bytes(it) <= SPARE_BYTES), name)
        close.add(start)
        if len(start) > len(stem):
            loose.add(stem)
    return ["\n".join(sorted(group)) for group in (close, loose)]


def main() -> None:
    binary = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as folder:
        groups = name_starts(binary, functions_run(binary, Path(folder)))
    (Path(__file__).parent.parent / "startup-functions.txt").write_text("\n\n".join(groups) + "\n")


if __name__ == "__main__":
    main()
