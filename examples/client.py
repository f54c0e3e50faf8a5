"""A whole chat over `praisonai --jsonl`. It shows the engine's state, and knows nothing of events."""

import json
import subprocess
import sys
from typing import Any

Json = dict[str, Any]


def apply(state: Json, change: Json) -> None:
    """Makes one edit. It is the same for every part of the state."""
    *way, last = change["path"]
    parent: Any = state
    for step in way:
        parent = parent[step]
    match change["op"]:
        case "set":
            parent[last] = change["value"]
        case "insert":
            parent.insert(last, change["value"])
        case "remove":
            del parent[last]
        case "append":
            parent[last] += change["text"]


def words_of(block: Json) -> str:
    """What a block of the transcript has to show so far."""
    match block["body"]:
        case {"answer": text} | {"notice": {"text": text}}:
            return str(text) + ("" if block["open"] else "\n")
        case {"tool": {"tool": tool, "target": target, "result": {"outcome": outcome}}}:
            return f"[{outcome}] {tool} {target}\n"
    return ""


def printable(text: str) -> str:
    """A model's text must not control the terminal."""
    return "".join(letter if letter.isprintable() or letter in "\n\t" else "?" for letter in text)


def ask(question: Json) -> object:
    match question["preview"]:
        case {"choices": {"choices": choices}}:
            return {"reply": {"text": input(printable(f"{question['target']} {choices} "))}}
    is_yes = input(printable(f"Allow {question['tool']} {question['target']}? [y/N] ")) == "y"
    return "once" if is_yes else {"deny": {}}


class Chat:
    def __init__(self, flags: list[str]) -> None:
        pipe = subprocess.PIPE
        self.agent = subprocess.Popen(["praisonai", "--jsonl", *flags], stdin=pipe, stdout=pipe, encoding="utf-8")
        self.state: Json = {}
        self.shown: dict[tuple[str, int], int] = {}
        self.answered: set[str] = set()
        self.state = self.request(command="hello", watch=True, events=False)["result"]["state"]

    def send(self, **command: object) -> None:
        print(json.dumps(command), file=self.agent.stdin, flush=True)

    def request(self, **command: object) -> Json:
        """Sends a command, and keeps the screen up to date until its reply has come."""
        self.send(id=1, **command)
        for line in self.agent.stdout or []:
            message: Json = json.loads(line)
            if message.get("type") == "reply":
                return message
            if message.get("type") == "state":
                for change in message["changes"]:
                    apply(self.state, change)
                self.render()
                self.answer()
        raise EOFError

    def render(self) -> None:
        for block in self.state["transcript"]["blocks"]:
            key, words = (self.state["session_id"], block["id"]), words_of(block)
            print(printable(words[self.shown.get(key, 0) :]), end="", flush=True)
            self.shown[key] = len(words)

    def answer(self) -> None:
        for approval in self.state["approvals"]:
            question = approval["question"]
            if question["call_id"] not in self.answered:
                self.answered.add(question["call_id"])
                self.send(command="answer", call_id=question["call_id"], answer=ask(question))


def main() -> None:
    chat = Chat(sys.argv[1:])
    try:
        chat.render()
        while True:
            chat.request(command="input", text=input(f"{chat.state['model']}> "))
    except EOFError:
        chat.agent.communicate()


if __name__ == "__main__":
    main()
