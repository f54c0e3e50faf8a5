#!/usr/bin/env python3
"""Writes the built-in table of models from LiteLLM's price list.

Usage: scripts/update_models.py [model_prices_and_context_window.json]

Without a file, the current list is downloaded. Run `cargo test` afterwards: a test fails if a
default model has no price, or is about to retire.
"""

import datetime
import json
import re
import sys
import urllib.request
from pathlib import Path
from typing import Any

SOURCE = "https://raw.githubusercontent.com/BerriAI/litellm/main/model_prices_and_context_window.json"
TABLE = Path(__file__).parent.parent / "engine/providers/src/models/table.tsv"
COLUMNS = "name window cap input output cache_read cache_write surcharge efforts traits retires"

# Our name for each of LiteLLM's providers.
VENDORS = {
    "anthropic": "anthropic",
    "azure": "azure",
    "bedrock": "bedrock",
    "bedrock_converse": "bedrock",
    "cohere_chat": "cohere",
    "deepseek": "deepseek",
    "fireworks_ai": "fireworks_ai",
    "gemini": "gemini",
    "groq": "groq",
    "mistral": "mistral",
    "openai": "openai",
    "openrouter": "openrouter",
    "perplexity": "perplexity",
    "together_ai": "together_ai",
    "vertex_ai-anthropic_models": "vertex",
    "vertex_ai-language-models": "vertex",
    "xai": "xai",
}
# Of their many models, these platforms are asked only for those whose format we speak there.
PLATFORM_MODELS = {"azure": r"^[^/]+$", "bedrock": r"^[^/]*(anthropic|openai)\.[^/]+$", "vertex": r"^(claude|gemini)"}
NOT_FOR_CODING = r"audio|realtime|transcribe|tts|search|image|embed|robotics|computer-use|guard|^ft:|@default"
# Anthropic's SDK has these, and the list does not. Each gets all but the prices of the model before it.
UNLISTED = {"claude-opus-5-6": "claude-opus-5-5", "claude-sonnet-5-6": "claude-sonnet-5-5"}
EFFORTS = ["none", "minimal", "low", "medium", "high", "xhigh", "max"]

Model = dict[str, Any]


def name_of(key: str, model: Model) -> str | None:
    """The name that `--model` takes, or None for a model that is left out."""
    vendor = VENDORS.get(model.get("litellm_provider", ""))
    if vendor is None or model.get("mode") not in ("chat", "responses"):
        return None
    name = re.sub(rf"^({vendor}|{model['litellm_provider']}|vertex_ai)/", "", key)
    is_wanted = re.search(PLATFORM_MODELS.get(vendor, ""), name) and not re.search(NOT_FOR_CODING, name)
    return f"{vendor}/{name}" if is_wanted and model.get("max_input_tokens") else None


def number(value: float | None, factor: float = 1) -> str:
    return "" if value is None else f"{round(value * factor, 6):.12g}"


def surcharge(model: Model) -> str:
    """The size of prompt above which a request costs more, and the factors for input and output."""
    for key, price in model.items():
        tier = re.fullmatch(r"input_cost_per_token(_above_(\d+)k_tokens)", key)
        if tier and model.get("input_cost_per_token") and model.get("output_cost_per_token"):
            output = model.get(f"output_cost_per_token{tier[1]}", model["output_cost_per_token"])
            factors = [price / model["input_cost_per_token"], output / model["output_cost_per_token"]]
            return ",".join([f"{tier[2]}000", *map(number, factors)])
    return ""


def efforts(name: str, model: Model) -> list[str]:
    """Empty where the list does not say which efforts the model takes."""
    if "reasoning_effort_levels" in model:
        return [effort for effort in EFFORTS if effort in model["reasoning_effort_levels"]]
    stated = {effort: model.get(f"supports_{effort}_reasoning_effort") for effort in EFFORTS}
    if not model.get("supports_reasoning") or all(value is None for value in stated.values()):
        return []
    usual = {"low", "medium", "high"}
    if "claude" in name and not model.get("thinking_always_on"):
        usual.add("none")
    return [effort for effort, value in stated.items() if value or (value is None and effort in usual)]


def traits(name: str, model: Model) -> list[str]:
    # The list leaves out what it does not know, so mostly only a `false` counts as a lack.
    has_tools = model.get("supports_function_calling", not name.startswith("perplexity/sonar"))
    is_claude = "claude" in name
    thinks = model.get("thinking_always_on") or model.get("thinking_on_by_default")
    found = {
        "no_images": model.get("supports_vision") is False,
        "no_tools": not has_tools,
        "no_temperature": model.get("supports_sampling_params") is False,
        "responses_only": model["mode"] == "responses" and name.startswith(("openai/", "azure/")),
        "budget": is_claude and model.get("supports_reasoning") and not model.get("supports_adaptive_thinking"),
        "thinks": is_claude and thinks,
    }
    return [trait for trait, holds in found.items() if holds]


def row(name: str, model: Model) -> str:
    prices = ["input_cost_per_token", "output_cost_per_token"]
    prices += ["cache_read_input_token_cost", "cache_creation_input_token_cost"]
    return "\t".join(
        [
            name,
            number(model["max_input_tokens"]),
            number(model.get("max_output_tokens")),
            *(number(model.get(price), 1e6) for price in prices),
            surcharge(model),
            ",".join(efforts(name, model)),
            ",".join(traits(name, model)),
            model.get("deprecation_date", ""),
        ]
    ).rstrip("\t")


def main() -> None:
    if len(sys.argv) > 1:
        models = json.loads(Path(sys.argv[1]).read_bytes())
    else:
        with urllib.request.urlopen(SOURCE) as response:
            models = json.load(response)
    for new, earlier in UNLISTED.items():
        models.setdefault(new, {key: value for key, value in models[earlier].items() if "cost" not in key})
    rows = {name: row(name, model) for key, model in models.items() if (name := name_of(key, model))}
    today = datetime.datetime.now(datetime.UTC).date()
    header = [
        f"# {today}",
        "# Written by scripts/update_models.py from LiteLLM's price list (MIT licence, Berri AI).",
        f"# {COLUMNS}",
    ]
    TABLE.write_text("\n".join(header + [rows[name] for name in sorted(rows)]) + "\n")
    print(f"{len(rows)} models")


if __name__ == "__main__":
    main()
