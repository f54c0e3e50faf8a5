"""Drives the agent over JSON lines: one message, with edits allowed and commands refused."""

import json
import subprocess
import sys

agent = subprocess.Popen(["praisonai", "--jsonl"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")
assert agent.stdin and agent.stdout


def send(**command: object) -> None:
    print(json.dumps(command), file=agent.stdin, flush=True)


send(command="submit", content=sys.argv[1])
for line in agent.stdout:
    event = json.loads(line)
    kind, data = event["event_type"], event["data"]
    if kind == "output_chunk":
        print(data["content"], end="", flush=True)
    elif kind == "tool_approval_required":
        is_command = "command" in data["preview"]
        answer = {"deny": {"reason": "no commands"}} if is_command else "once"
        send(command="answer", call_id=data["call_id"], answer=answer)
    elif kind in ("run_completed", "error_occurred"):
        agent.stdin.close()
sys.exit(agent.wait())
