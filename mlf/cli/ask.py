"""`mlf ask`."""

import json
import logging
import os
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import click

from mlf.cli import flags, outcome
from mlf.cli.documents import (
    external_flags,
    files_argument,
    number_flag,
    reading_flags,
    run_argument,
    sources_of,
)
from mlf.cli.inputs import input_restrictions
from mlf.cli.output import print_line
from mlf.errors import ConfigError, MlfError
from mlf.model.reading import documents_for
from mlf.options import Input
from mlf.permissions import allowed_mode
from mlf.workflows.arguments import as_pipeline
from mlf.workflows.ask.answers import Record, finished_documents, open_answers, read_answers
from mlf.workflows.ask.asking import Tally, ask_all, next_questions
from mlf.workflows.ask.chat import Chat
from mlf.workflows.ask.endpoint import resolve_endpoint
from mlf.workflows.ask.questions import Question
from mlf.workflows.suggest.selection import MAX_SUGGESTED

log = logging.getLogger(__name__)

_BYTES_PER_TOKEN = 4


def _parameters(_: object, __: object, assignments: Sequence[str]) -> dict[str, Any]:
    parameters: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals or not key or key in ("model", "messages", "stream"):
            raise click.BadParameter(
                "give a KEY=VALUE such as temperature=0 (but not model, messages or stream), not "
                f"{assignment!r}"
            )
        parameters[key] = value
        with suppress(ValueError):
            parameters[key] = json.loads(value)
    return parameters


@click.command()
@run_argument
@files_argument
@click.option("--llm", metavar="MODEL", help="The name of the LLM on the server.")
@click.option(
    "--base-url",
    metavar="URL",
    help="The address of the LLM server, such as http://127.0.0.1:8080/v1. The texts are sent "
    "there.",
)
@number_flag(
    "--count",
    100,
    "The total number of labelled documents to collect in --out.",
    maximum=MAX_SUGGESTED,
)
@click.option(
    "--out",
    type=click.Path(path_type=Path, dir_okay=False, readable=False),
    metavar="FILE",
    help="The JSON Lines file to which each answer is appended. Documents already in it are not "
    "sent again.",
)
@click.option(
    "--force", is_flag=True, help="Overwrite --out even if it was not written by mlf ask."
)
@click.option(
    "--instructions",
    default="",
    metavar="TEXT",
    help="Labelling instructions to add to the prompt.",
)
@click.option(
    "--instructions-file",
    type=click.Path(path_type=Path, readable=False),
    metavar="FILE",
    help="Read labelling instructions from this file.",
)
@click.option(
    "--dry-run",
    is_flag=True,
    help="Show the first prompt and estimate the number of tokens, without sending anything.",
)
@number_flag(
    "--candidates",
    100,
    "The most labels to offer in a prompt. If there are more, the model in RUN picks the "
    "likeliest.",
)
@number_flag("--max-characters", 12_000, "Send at most this many characters of each text.")
@click.option(
    "--parameter",
    "parameters",
    multiple=True,
    metavar="KEY=VALUE",
    callback=_parameters,
    help="Add a parameter to each request, such as temperature=0. response_format=null leaves "
    "out the JSON schema.",
)
@number_flag("--concurrency", 4, "The number of requests to send at the same time.", maximum=100)
@number_flag(
    "--retries",
    5,
    "How often to retry a failed request. Unless this is 0, ask also waits out rate limits (HTTP "
    "429).",
    minimum=0,
)
@number_flag("--timeout", 600, "Seconds to wait for an answer.")
@click.option(
    "--proxy",
    metavar="URL",
    help="Send requests through this proxy. Proxy environment variables are ignored.",
)
@external_flags
@flags.quiet_flag
@reading_flags
def ask(
    run: Path,
    files: tuple[str, ...],
    llm: str | None,
    base_url: str | None,
    count: int,
    out: Path | None,
    force: bool,
    instructions: str,
    instructions_file: Path | None,
    dry_run: bool,
    candidates: int,
    max_characters: int,
    parameters: dict[str, Any],
    concurrency: int,
    retries: int,
    timeout: int,
    proxy: str | None,
    **reading: Any,
) -> None:
    """Have a large language model (LLM) label documents, to get more training data.

    It sends the documents in FILE that would improve the model in RUN the most. Give the answers to
    train --machine-tags. To resume after an interruption, repeat the command.

    The server must support OpenAI's chat API. OPENAI_API_KEY is sent only to OpenAI or to
    OPENAI_BASE_URL. For any other server, put the key in MLF_LLM_KEY.
    """
    sources = sources_of(files)
    rules = "\n".join([instructions, _read(instructions_file) if instructions_file else ""])

    def prepare(earlier: Sequence[Record]) -> list[Question]:
        finished = finished_documents(earlier, llm)
        if len(finished) >= count:
            log.info("%s has %d documents already; raise --count for more", out, len(finished))
            return []
        model = as_pipeline(run)
        skip = partial(_is_same, out=out)
        return next_questions(
            model,
            documents_for(model, sources, flags.given(reading), skip=skip),
            finished,
            count,
            candidates=candidates,
            instructions=rules,
            max_characters=max_characters,
        )

    if dry_run:
        _show(prepare(read_answers(out, force) if out else []))
        return
    if not (llm and base_url and out):
        given = {"--llm": llm, "--base-url": base_url, "--out": out}
        lacking = " and ".join(flag for flag, value in given.items() if not value)
        raise ConfigError(f"give {lacking}, or use --dry-run to see a prompt without sending it")
    endpoint = resolve_endpoint(base_url, proxy, os.environ)
    chat = Chat(llm, endpoint, parameters=parameters, retries=retries, timeout=timeout)
    mode = allowed_mode(out, input_restrictions(Input("files", source) for source in sources))
    with open_answers(out, force, mode) as answers:
        if not (asked := prepare(answers.earlier)):
            return
        outcome.note_done(f"any answers so far are in {out}, and the same command resumes")
        progress = flags.progress()
        assert progress
        with progress.stage(f"Asking {llm}", len(asked)) as advance:
            tally = ask_all(asked, chat, answers, concurrency, advance)
    _summarize(tally, len(asked), out)


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8 text; save it as UTF-8") from None


def _is_same(path: Path, out: Path | None) -> bool:
    return out is not None and out.exists() and path.samefile(out)


def _show(asked: Sequence[Question]) -> None:
    for message in asked[0].messages() if asked else ():
        for line in (f"--- {message['role']} ---", *message["content"].split("\n"), ""):
            print_line(line)
    size = sum(len(m["content"].encode()) for question in asked for m in question.messages())
    print_line(
        f"{len(asked):,} requests, with about {size // _BYTES_PER_TOKEN:,} tokens of prompts in "
        f"all, at {_BYTES_PER_TOKEN} bytes a token. Nothing was sent."
    )


def _summarize(tally: Tally, n_asked: int, out: Path) -> None:
    used = f", using {tally.prompt_tokens:,} input and {tally.answer_tokens:,} output tokens"
    if tally.answered:
        tokens = used if tally.prompt_tokens else ""
        log.info("Added %d answers to %s%s", tally.answered, out, tokens)
    if tally.skipped:
        log.warning("%d texts were skipped, because the LLM provider refused them", tally.skipped)
    if failure := tally.stop_reason or tally.last_failure:
        n_failed = n_asked - tally.answered - tally.skipped
        raise MlfError(f"{failure}; {n_failed} of {n_asked} documents got no answer")
