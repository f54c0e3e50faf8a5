"""Takes the Harbor adapter through a trial, with this machine in place of a container."""

import asyncio
import os
import shutil
import subprocess
import sys
from pathlib import Path, PurePosixPath

from harbor.environments.base import ExecResult
from harbor.models.agent.context import AgentContext
from harbor.models.trajectories import Trajectory

sys.path.insert(0, str(Path(__file__).parents[2] / "examples"))
from harbor_agent import PraisonAI

LOGS = Path.home() / "agent logs"


class Here:
    default_user = None

    async def exec(self, command, env=None, **_):
        variables = {"PATH": os.environ["PATH"], "HOME": os.environ["HOME"], **(env or {})}
        words = ["bash", "-c", command]
        done = await asyncio.to_thread(subprocess.run, words, env=variables, capture_output=True, text=True)
        return ExecResult(stdout=done.stdout, stderr=done.stderr, return_code=done.returncode)

    async def upload_file(self, source, target):
        shutil.copyfile(source, target)


class Local(PraisonAI):
    PROGRAM = PurePosixPath(Path.home() / "praisonai")

    async def ensure_system_dependencies(self, environment, names):
        assert set(names) <= set(self.SYSTEM_PACKAGES)


async def main():
    LOGS.mkdir()
    os.environ.update(PRAISONAI_BINARY=sys.argv[1], OPENAI_API_KEY="not-a-real-key")
    agent = Local(logs_dir=LOGS, environment_logs_dir=PurePosixPath(LOGS), model_name="openai/gpt-4o")
    context = AgentContext()
    await agent.install(Here())
    await agent.run("- make it's $HOME", Here(), context)
    agent.populate_context_post_run(context)
    trajectory = Trajectory.model_validate_json((LOGS / "trajectory.json").read_text())
    assert any("- make it's $HOME" in step.message for step in trajectory.steps if step.source == "user")
    print(context.n_input_tokens, context.n_output_tokens)


asyncio.run(main())
