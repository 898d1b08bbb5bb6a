"""Requests to a server that speaks OpenAI's chat protocol, through the official client."""

import logging
import os
import re
import ssl
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from time import sleep, time
from typing import Any, NamedTuple

from mlf.data.document import excerpt
from mlf.errors import MissingExtraError, MlfError
from mlf.workflows.ask.endpoint import Endpoint
from mlf.workflows.ask.questions import Answer, Question
from mlf.workflows.ask.replies import parse_body, read_answer, read_error, read_usage

log = logging.getLogger(__name__)

# A wrong key, model or address, no credit, or a rate limit that outlasted the waiting.
_FATAL_STATUSES = (401, 402, 404, 405, 407, 429)
_MAX_WAIT_SECONDS = 300
_FIRST_DELAY_SECONDS, _MAX_DELAY_SECONDS = 0.5, 16


class RequestError(MlfError):
    """A request that failed. It `is_fatal` if a request for any other document would fail too."""

    def __init__(self, message: str, *, is_fatal: bool = False) -> None:
        super().__init__(message)
        self.is_fatal = is_fatal


class Reply(NamedTuple):
    answer: Answer
    prompt_tokens: int = 0
    answer_tokens: int = 0


class Chat:
    """Texts go to the endpoint alone: redirects and the environment's proxies are ignored."""

    def __init__(
        self,
        llm: str,
        endpoint: Endpoint,
        *,
        parameters: Mapping[str, Any],
        retries: int,
        timeout: float,
    ) -> None:
        try:
            import openai
        except ImportError as error:
            raise MissingExtraError("mlf ask", "llm") from error
        self.llm, self._endpoint = llm, endpoint
        self._parameters, self._retries = parameters, retries
        # The first of `Question.response_formats` that the server has not been seen to reject.
        self._format_index = 0
        # `trust_env=False` would also hide a company's own certificate authority.
        has_custom_authority = "SSL_CERT_FILE" in os.environ or "SSL_CERT_DIR" in os.environ
        verify = ssl.create_default_context() if has_custom_authority else True
        self._client = openai.OpenAI(
            base_url=endpoint.base_url,
            default_query=endpoint.query,
            api_key=endpoint.key or "none",  # Without one, the client would take OPENAI_API_KEY.
            max_retries=0,  # The client limits attempts, but a rate limit lasts for a time.
            timeout=timeout,
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False, trust_env=False, proxy=endpoint.proxy, verify=verify
            ),
        )
        self._headers: dict[str, Any] = {}
        if not endpoint.gets_openai_headers:
            # The client fills its default headers from OPENAI_* variables, so all are dropped.
            allowed = dict.fromkeys(("Accept", "Content-Type"), "application/json")
            allowed["Authorization"] = f"Bearer {self._client.api_key}"
            dropped = self._client.default_headers.keys() - allowed.keys()
            self._headers = {**dict.fromkeys(dropped, openai.Omit()), **allowed}
        if endpoint.key and "api-version" in endpoint.query:
            self._headers["api-key"] = endpoint.key  # Where Azure's versioned API looks for it.

    def ask(self, question: Question) -> Reply:
        formats = question.response_formats()
        if "response_format" in self._parameters:
            formats = [self._parameters["response_format"]]
        for index in range(self._format_index, len(formats)):
            status, body = self._post(question, formats[index])
            if not _may_reject_schema(status, body):
                break
        if status in (400, 403) and (error := read_error(body)).is_moderation:
            return Reply(Answer.failed(self._redact(error.message), True))
        if status >= 300:
            raise self._status_error(status, body)
        if index > self._format_index:
            self._format_index = index
            log.info("%s rejects the JSON schema, so a simpler one is used", self._endpoint.server)
        answer = read_answer(body, question)
        problem = answer.problem and self._redact(answer.problem)
        return Reply(answer._replace(problem=problem), *read_usage(body))

    def _post(self, question: Question, response_format: Any) -> tuple[int, Any]:
        """Return the status and the body, after retrying what may pass with time."""
        parameters = {**self._parameters, "response_format": response_format}
        parameters = {key: value for key, value in parameters.items() if value is not None}
        retries_left, waited, backoff = self._retries, 0.0, _FIRST_DELAY_SECONDS
        while True:
            try:
                response = self._post_once(question.messages(), parameters)
            except RequestError:
                if not retries_left:
                    raise
                status, delay = 0, backoff
            else:
                status, body = response.status_code, parse_body(response.text)
                delay = _retry_after(response.headers) or backoff
                can_wait = retries_left and waited + delay <= _MAX_WAIT_SECONDS
                if not (can_wait and _is_temporary(status, body)):
                    return status, body
            if status == 429 and not waited:
                log.info("%s limits the rate of requests, so mlf is waiting", self._endpoint.server)
            elif status != 429:
                retries_left -= 1
            sleep(delay)
            waited, backoff = waited + delay, min(2 * backoff, _MAX_DELAY_SECONDS)

    def _post_once(self, messages: Any, parameters: Mapping[str, Any]) -> Any:
        """Return the raw HTTP response, since the client's own classes accept any shape."""
        import openai

        server = self._endpoint.server
        try:
            return self._client.chat.completions.with_raw_response.create(
                model=self.llm,
                messages=messages,
                extra_body=parameters,
                extra_headers=self._headers,
            ).http_response
        except openai.APIStatusError as error:
            return error.response
        except openai.APITimeoutError:
            raise RequestError(f"{server} did not answer in time; raise --timeout") from None
        except openai.APIConnectionError as error:
            cause = self._redact(str(error.__cause__ or error))
            raise RequestError(
                f"cannot reach {server}: {cause} (check --base-url, and that the server is up)",
                is_fatal=True,
            ) from None

    def _status_error(self, status: int, body: Any) -> RequestError:
        message = self._redact(read_error(body).message)
        if status < 400:
            message = "a redirect, which is not followed; give the final address as --base-url"
        elif status in (401, 403):
            message += f" (the key for this server comes from {self._endpoint.key_variable})"
        elif status == 404:
            message += " (check --llm, and --base-url, which usually ends in /v1)"
        return RequestError(
            f"{self._endpoint.server} answered {status}: {message.strip()}",
            is_fatal=status < 400 or status in _FATAL_STATUSES,
        )

    def _redact(self, message: str) -> str:
        """Some servers quote the key that they reject."""
        key = self._endpoint.key
        return excerpt(message.replace(key, "[key]") if key else message)


def _may_reject_schema(status: int, body: Any) -> bool:
    """Any bad request may, since some providers say no more than "invalid argument"."""
    if status in (400, 422):
        return not read_error(body).is_moderation
    return status == 500 and bool(re.search("schema|grammar", read_error(body).message.lower()))


def _is_temporary(status: int, body: Any) -> bool:
    if status == 429:
        return read_error(body).code != "insufficient_quota"
    return status in (408, 409) or (status >= 500 and not _may_reject_schema(status, body))


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """Return the seconds to wait, which the header gives as a number or as a date."""
    value, seconds = headers.get("retry-after", ""), 0.0
    with suppress(ValueError):
        seconds = float(value)
    with suppress(ValueError):
        seconds = parsedate_to_datetime(value).timestamp() - time()
    return max(seconds, _FIRST_DELAY_SECONDS) if seconds > 0 else None
