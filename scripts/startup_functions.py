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


def take_profiles(folder: Path) -> set[str]:
    """The functions in the profiles that have been written since the last call."""
    names: set[str] = set()
    for path in folder.glob("calls.*"):
        names.update(re.findall(r"^fn=([^'\n]+)", path.read_text(), re.MULTILINE))
        path.unlink()
    return names


def functions_run(binary: Path, folder: Path) -> list[set[str]]:
    """What is called, in groups whose order gives the REPL and a one-shot run one stretch each."""
    work = folder / "work"
    subprocess.run(["git", "init", "-q", str(work)], check=True)
    (work / "AGENTS.md").write_text("Be brief.\n")
    (folder / ".praisonai").mkdir()
    url = serve(folder)
    environment = {
        "HOME": str(folder),
        "PATH": os.environ["PATH"],
        "TERM": "xterm-256color",
        "OPENAI_API_KEY": "sk-none-of-any-use",
        "SSL_CERT_FILE": str(folder / "cert.pem"),
    }
    options = ["--tool=callgrind", "--demangle=no", "--compress-strings=no", "-q"]
    command = ["valgrind", *options, f"--callgrind-out-file={folder}/calls.%p", str(binary)]
    # Plan mode leaves out the first snapshot, which only a longer run gets to.
    brief = [*command, "--plan", "Hello"]
    subprocess.run(brief, cwd=work, env={**environment, "OPENAI_BASE_URL": url}, input=b"", check=True)
    config = f"agent: {{base_url: '{url}', model: gpt-4o-mini}}\n"
    (folder / ".praisonai/config.yaml").write_text(config)
    subprocess.run(brief, cwd=work, env=environment, stdin=subprocess.DEVNULL, check=True)
    one_shot = take_profiles(folder)
    subprocess.run([*command, "Read it"], cwd=work, env=environment, input=b"", check=True)
    longer = take_profiles(folder)
    ours, its = pty.openpty()
    with subprocess.Popen(command, cwd=work, env=environment, stdin=its, stdout=its, stderr=its):
        shown = b""
        while "❯".encode() not in shown:
            shown += os.read(ours, 4096)
        os.write(ours, b"\x04")
    repl = take_profiles(folder)
    return [repl - one_shot, repl & one_shot, one_shot - repl, longer - one_shot - repl]


def name_starts(binary: Path, run: set[str]) -> tuple[set[str], set[str]]:
    """For each function that ran, the shortest start of its name that takes few others along.

    The copies of a generic function differ only in a hash, which depends on the version and on where
    the source came from. A second set has such names without it, for builds with other hashes.
    """
    table = subprocess.check_output(["nm", "--print-size", "--defined-only", binary], text=True)
    symbols = sorted(
        (name, address, int(size, 16))
        for address, size, name in re.findall(r"^(\w+) (\w+) [tT] (\S+)$", table, re.MULTILINE)
    )
    # The linker has folded equal functions, so one that ran may have several names. Any can decide its place.
    addresses = {address for name, address, _ in symbols if name in run}
    names = [name for name, _, _ in symbols]
    idle = (0 if address in addresses else size for _, address, size in symbols)
    idle_before = [0, *itertools.accumulate(idle)]

    def idle_bytes(start: str) -> int:
        first, end = bisect.bisect_left(names, start), bisect.bisect_left(names, start + "~")
        return idle_before[end] - idle_before[first]

    close: set[str] = set()
    loose: set[str] = set()
    for name in (name for name, address, _ in symbols if address in addresses):
        stem = re.sub(r"17h[0-9a-f]{16}E.*", "17h", name)
        starts = (name[:length] for length in range(8, len(name)))
        start = next((it for it in starts if idle_bytes(it) <= SPARE_BYTES), name)
        close.add(start)
        if len(start) > len(stem):
            loose.add(stem)
    return close, loose


def main() -> None:
    binary = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as folder:
        starts = [name_starts(binary, run) for run in functions_run(binary, Path(folder))]
    groups = [close for close, _ in starts] + [{stem for _, loose in starts for stem in loose}]
    text = "\n\n".join("\n".join(sorted(group)) for group in groups)
    (Path(__file__).parent.parent / "startup-functions.txt").write_text(text + "\n")


if __name__ == "__main__":
    main()
