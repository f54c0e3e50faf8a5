"""Drives the binary with Claude Code's Python SDK: one query, then a conversation that changes its mode."""

import asyncio
import json
import subprocess
import sys

from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient, query
from claude_agent_sdk._internal.message_parser import parse_message


async def main():
    options = ClaudeAgentOptions(cli_path=sys.argv[1], allowed_tools=["Write"], max_turns=5)
    print(*[type(message).__name__ async for message in query(prompt="put a.txt 1", options=options)])

    denials = []
    async with ClaudeSDKClient(ClaudeAgentOptions(cli_path=sys.argv[1])) as client:
        for name in ("b.txt", "c.txt"):
            await client.query(f"put {name} 1")
            messages = [message async for message in client.receive_response()]
            denials.append(len(messages[-1].permission_denials))
            await client.set_permission_mode("acceptEdits")
    print(*denials)


asyncio.run(main())
line = subprocess.check_output([sys.argv[1], "-p", "hi", "--output-format", "json"], stdin=subprocess.DEVNULL)
print(parse_message(json.loads(line)).result)
