"""Runs praisonai as an agent of the Harbor framework, as for Terminal-Bench. docs/scripts.md says how."""

import json
import os
import shlex
from pathlib import PurePosixPath
from typing import Any

from harbor.agents.agent_auth_resolution import ModelConnectionSpec
from harbor.agents.capabilities import AgentCapabilities
from harbor.agents.installed.base import BaseInstalledAgent, with_prompt_template
from harbor.environments.base import BaseEnvironment
from harbor.models.agent.context import AgentContext

Json = dict[str, Any]


class PraisonAI(BaseInstalledAgent):
    capabilities = AgentCapabilities(atif=True)
    MODEL_CONNECTION = ModelConnectionSpec()
    # Where the binary goes in the container.
    PROGRAM = PurePosixPath("/installed-agent/praisonai")

    @staticmethod
    def name() -> str:
        return "praisonai"

    def get_version_command(self) -> str:
        return f"{self.PROGRAM} --version"

    def parse_version(self, stdout: str) -> str:
        return stdout.removeprefix("praisonai").strip()

    async def install(self, environment: BaseEnvironment) -> None:
        binary = os.environ.get("PRAISONAI_BINARY")
        if not binary:
            raise ValueError("Set PRAISONAI_BINARY to a praisonai that was built for the containers.")
        await self.ensure_system_dependencies(environment, ("ca_certificates",))
        await environment.upload_file(binary, str(self.PROGRAM))
        await self.exec_as_root(environment, f"chmod 755 {self.PROGRAM}")

    @with_prompt_template
    async def run(self, instruction: str, environment: BaseEnvironment, context: AgentContext) -> None:
        logs = self.environment_logs_dir
        variables = {**self.model_connection.env, "PRAISONAI_HOME": str(logs / "home")}
        if self.mcp_servers:
            variables["PRAISONAI_CONFIG_CONTENT"] = json.dumps({"mcp": {"servers": self.server_settings()}})
        # The container is the sandbox, and nobody is there to be asked.
        words = [str(self.PROGRAM), "run", "--approval", "bypass", "--no-checkpoints", "--output-format", "json"]
        if self.model_name:
            words += ["--model", self.model_name]
        # A task that begins with a slash or names a file must still reach the model as it is.
        words += ["--", f"Your task:\n{instruction}"]
        result = shlex.quote(str(logs / "result.json"))
        try:
            await self.exec_as_agent(environment, f"{shlex.join(words)} </dev/null >{result}", env=variables)
        finally:
            await self.export_trajectory(environment, variables)

    def server_settings(self) -> Json:
        return {
            server.name: {"url": server.url} if server.url else {"command": [server.command, *server.args]}
            for server in self.mcp_servers
        }

    async def export_trajectory(self, environment: BaseEnvironment, variables: dict[str, str]) -> None:
        """The log has all that happened, even if the run was stopped for its time."""
        listing = await environment.exec(f"{self.PROGRAM} session list --json", env=variables)
        for session in json.loads(listing.stdout or "{}").get("sessions", [])[:1]:
            path = str(self.environment_logs_dir / "trajectory.json")
            words = [str(self.PROGRAM), "session", "export", session["session_id"], "-f", "atif", "-o", path, "--force"]
            await self.exec_as_agent(environment, f"{shlex.join(words)} && chmod a+r {shlex.quote(path)}", env=variables)

    def populate_context_post_run(self, context: AgentContext) -> None:
        trajectory = self.logs_dir / "trajectory.json"
        if not trajectory.exists():
            return
        totals: Json = json.loads(trajectory.read_text(encoding="utf-8")).get("final_metrics", {})
        context.n_input_tokens = totals.get("total_prompt_tokens")
        context.n_cache_tokens = totals.get("total_cached_tokens")
        context.n_output_tokens = totals.get("total_completion_tokens")
        context.cost_usd = totals.get("total_cost_usd")
