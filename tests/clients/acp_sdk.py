"""Has one turn through the Agent Client Protocol's Python SDK, and loads it again."""

import asyncio
import os
import sys

import acp
from acp.schema import AllowedOutcome, RequestPermissionResponse, TextContentBlock


class Editor:
    async def request_permission(self, options, session_id, tool_call, **_):
        return RequestPermissionResponse(outcome=AllowedOutcome(outcome="selected", option_id=options[0].option_id))

    async def session_update(self, session_id, update, **_):
        if update.session_update == "user_message_chunk":
            print(update.content.text)


async def main():
    async with acp.spawn_agent_process(Editor(), sys.argv[1], "acp", env=dict(os.environ)) as (agent, _):
        await agent.initialize(protocol_version=acp.PROTOCOL_VERSION)
        session = await agent.new_session(cwd=os.getcwd(), mcp_servers=[])
        response = await agent.prompt(session_id=session.session_id, prompt=[TextContentBlock(text="put a.txt plums")])
        print(response.stop_reason)
        await agent.load_session(cwd=os.getcwd(), session_id=session.session_id, mcp_servers=[])
        await agent.list_sessions()


asyncio.run(main())
