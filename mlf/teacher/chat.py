"""A server that speaks OpenAI's chat protocol, reached through the official client."""

import json
import os
import ssl
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from mlf.data.document import excerpt
from mlf.errors import ConfigError, MissingExtraError, MlfError
from mlf.teacher.questions import Question, Tags

KEY_VARIABLE = "OPENAI_API_KEY"

# A wrong key, model or address, or a limit that outlasted the waiting.
_STATUSES_FOR_ALL = (401, 402, 403, 404, 405, 429)


class NoAnswerError(MlfError):
    """A request that failed. If it `is_final`, so would any other."""

    def __init__(self, message: str, *, is_final: bool = False) -> None:
        super().__init__(message)
        self.is_final = is_final


class Reply(NamedTuple):
    tags: Tags
    # As the server counts them; 0 if it does not.
    prompt_tokens: int
    answer_tokens: int


class Chat:
    """Texts go to `base_url` alone: by no redirect, and by no proxy that the environment names."""

    def __init__(
        self,
        llm: str,
        base_url: str,
        *,
        parameters: Mapping[str, Any],
        retries: int,
        timeout: float,
        proxy: str | None = None,
    ) -> None:
        _check_address(base_url, "--base-url")
        if "@" in urlsplit(base_url).netloc:
            raise ConfigError(f"--base-url takes no password; put the key in {KEY_VARIABLE}")
        if proxy is not None:
            _check_address(proxy, "--proxy")
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise ConfigError(f"{KEY_VARIABLE} holds a character that no key has")
        try:
            import openai
        except ImportError as error:
            raise MissingExtraError("mlf ask", "llm") from error
        self.llm, self._parameters, self._server = llm, parameters, urlsplit(base_url).netloc
        # `trust_env=False` would also hide the certificate of a company's own authority.
        has_own_authority = "SSL_CERT_FILE" in os.environ or "SSL_CERT_DIR" in os.environ
        verify = ssl.create_default_context() if has_own_authority else True
        self._client = openai.OpenAI(
            base_url=base_url.rstrip("/").removesuffix("/chat/completions"),
            api_key=self._key or "none",  # The client demands one; a local server does not.
            max_retries=retries,  # It waits as Retry-After asks.
            timeout=timeout,
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False, trust_env=False, proxy=proxy, verify=verify
            ),
        )

    def ask(self, question: Question) -> Reply:
        schema = {"name": "tags", "strict": True, "schema": question.schema()}
        further = {"response_format": {"type": "json_schema", "json_schema": schema}}
        further = {k: v for k, v in (further | dict(self._parameters)).items() if v is not None}
        match self._post(question.messages(), further):
            case {"choices": [{"message": dict(message)} as choice, *_]} as completion:
                usage = completion.get("usage")
            case _:
                raise NoAnswerError(f"{self._server} sent no chat completion; check --base-url")
        if isinstance(answer := message.get("content"), str) and answer:
            tags = question.tags(answer)
        else:
            tags = Tags.unknown("the LLM refused" if message.get("refusal") else "no answer came")
        if tags.labels is None and choice.get("finish_reason") == "length":
            tags = Tags.unknown("the answer was cut off by a limit on tokens")
        match usage:
            case {"prompt_tokens": int(read), "completion_tokens": int(written)}:
                return Reply(tags, read, written)
        return Reply(tags, 0, 0)

    def _post(self, messages: Any, further: Mapping[str, Any]) -> Any:
        """Return the reply's JSON, or None. The client's own classes would take any shape."""
        import openai

        try:
            response = self._client.chat.completions.with_raw_response.create(
                model=self.llm, messages=messages, extra_body=further
            )
        except openai.APIStatusError as error:
            raise self._refusal(error.status_code, error.body) from None
        except openai.APITimeoutError:
            raise NoAnswerError(f"{self._server} did not answer in time (--timeout)") from None
        except openai.APIConnectionError as error:
            cause = self._quoted(error.__cause__ or error)
            raise NoAnswerError(f"cannot reach {self._server}: {cause}", is_final=True) from None
        try:
            return json.loads(response.content)
        except (ValueError, RecursionError):
            return None

    def _refusal(self, status: int, body: object) -> NoAnswerError:
        said = self._quoted(body.get("message", body) if isinstance(body, dict) else body or "")
        if status < 400:
            said = "a redirect, which is not followed; give the final address as --base-url"
        elif status == 401:
            said += f" (the key comes from {KEY_VARIABLE})"
        elif status == 404:
            said += " (check --llm, and --base-url, which usually ends in /v1)"
        is_final = status < 400 or status in _STATUSES_FOR_ALL
        return NoAnswerError(f"{self._server} answered {status}: {said.strip()}", is_final=is_final)

    def _quoted(self, said: object) -> str:
        """Some servers repeat the key that they refuse."""
        return excerpt(str(said).replace(self._key, "[key]") if self._key else str(said))


def _check_address(url: str, flag: str) -> None:
    try:
        parts = urlsplit(url)
        is_whole = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_whole = False
    if not is_whole or not url.isprintable() or " " in url:
        raise ConfigError(f"{flag} takes a whole address, which starts with http:// or https://")
