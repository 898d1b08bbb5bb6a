"""Reading a chat server's reply, in the forms that providers use."""

import json
import re
from typing import Any, NamedTuple

from mlf.workflows.ask.questions import Answer, Question

# Azure's, OpenAI's and OpenRouter's words for a text that their moderation rejects.
_MODERATION = re.compile(r"content[_ ](filter|policy)|moderation|flagged", re.IGNORECASE)


class ServerError(NamedTuple):
    message: str
    code: str

    @property
    def is_moderation(self) -> bool:
        """A complaint about the schema may quote a label such as "flagged"."""
        text = f"{self.code} {self.message}"
        return bool(_MODERATION.search(text)) and "schema" not in text.lower()


def parse_body(text: str) -> Any:
    """Return the JSON value, or else the text."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def read_error(body: Any) -> ServerError:
    match body:
        case {"error": inner} | [{"error": inner}] if inner:
            return read_error(inner)
        case {"message": message}:
            return ServerError(str(message), str(body.get("code")))
        case {"code": code}:
            return ServerError(str(code), str(code))
    return ServerError(str(body or ""), "")


def read_answer(body: Any, question: Question) -> Answer:
    """Read a reply that came with status 200, which may still report an error."""
    match body:
        case {"error": details} | {"choices": [{"error": details}, *_]} if details:
            error = read_error(details)
            return Answer.failed(f"the server reported: {error.message}", error.is_moderation)
        case {"choices": [{"finish_reason": str(reason)}, *_]} if _MODERATION.search(reason):
            return Answer.failed("the provider's content filter stopped the answer", True)
        case {"choices": [{"finish_reason": "length" | "model_length"}, *_]}:
            return Answer.failed(
                "the answer was cut off by a token limit; raise it with --parameter max_tokens=N"
            )
        case {"choices": [{"finish_reason": "error"}, *_]}:
            return Answer.failed("the answer was cut off by an error at the server")
        case {"choices": [{"message": dict(message)}, *_]}:
            return _read_message(message, question)
    return Answer.failed("the server sent no chat completion; check --base-url")


def read_usage(body: Any) -> tuple[int, int]:
    """Return the tokens of the prompt and of the answer, or zeros if the server counts none."""
    match body:
        case {"usage": {"prompt_tokens": int(prompt), "completion_tokens": int(answer)}}:
            return prompt, answer
    return 0, 0


def _read_message(message: dict[str, Any], question: Question) -> Answer:
    if content := _text(message.get("content")).strip():
        # A model that is not held to the schema may think aloud first, and add prose afterwards.
        content = content.rpartition("</think>")[2].partition("<think>")[0]
        fenced = "".join(content.split("```")[1::2])
        lists = _label_lists(fenced) or _label_lists(content)
    elif message.get("refusal"):
        return Answer.failed("the LLM refused to answer", True)
    elif reasoning := _text(message.get("reasoning_content") or message.get("reasoning")):
        lists = _label_lists(reasoning)[-1:]  # Any earlier ones are drafts.
    else:
        return Answer.failed("the answer is empty")
    if len(set(map(frozenset, lists))) != 1:
        return Answer.failed("the answer is not the JSON that was asked for")
    return question.check(lists[0])


def _text(content: Any) -> str:
    """Content is a string or a list of parts, of which "thinking" ones are left out."""
    match content:
        case str(text) | {"type": "text" | "output_text", "text": str(text)}:
            return text
        case list(parts):
            return "".join(map(_text, parts))
    return ""


def _label_lists(text: str) -> list[list[str]]:
    """Find each JSON list of names that follows the key "labels"."""
    lists = []
    for key in re.finditer(r'"labels"\s*:\s*(?=\[)', text):
        try:
            names = json.JSONDecoder().raw_decode(text, key.end())[0]
        except (ValueError, RecursionError):
            continue
        if all(type(name) in (str, int) for name in names):
            lists.append(list(map(str, names)))
    return lists
