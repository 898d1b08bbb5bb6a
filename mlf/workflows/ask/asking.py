"""Asking about many documents concurrently, and saving each answer as it comes."""

import logging
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from itertools import compress, islice
from typing import Any

import numpy as np

from mlf.data import Corpus, Document
from mlf.model.pipeline import Pipeline
from mlf.workflows.ask.answers import AnswerFile
from mlf.workflows.ask.chat import Chat, Reply, RequestError
from mlf.workflows.ask.questions import Answer, Question, questions
from mlf.workflows.suggest.selection import most_informative

log = logging.getLogger(__name__)

# After so many failures in a row, further requests would only cost money.
_MAX_CONSECUTIVE_FAILURES = 8


@dataclass
class Tally:
    answered: int = 0
    skipped: int = 0
    prompt_tokens: int = 0
    answer_tokens: int = 0
    consecutive_failures: int = 0
    last_failure: str | None = None
    # Why the job stopped early, if it did.
    stop_reason: str | None = None

    def add(self, document: Document, reply: Reply) -> None:
        answer = reply.answer
        self.prompt_tokens += reply.prompt_tokens
        self.answer_tokens += reply.answer_tokens
        if answer.labels is not None:
            self.answered += 1
            self.consecutive_failures = 0
        elif answer.is_skipped:
            self.skipped += 1
            if not self.answered:  # The filter may be objecting to the prompt, not to the text.
                self.consecutive_failures += 1
        else:
            self.consecutive_failures += 1
            self.last_failure = f"{document.origin}: {answer.problem}"
        if self.consecutive_failures >= _MAX_CONSECUTIVE_FAILURES and not self.stop_reason:
            self.stop_reason = (
                f"{self.consecutive_failures} requests in a row failed: {answer.problem}"
            )
        if answer.problem and not self.stop_reason:
            log.info("%s: %s", document.origin, answer.problem)


def next_questions(
    model: Pipeline,
    documents: Iterable[Document],
    finished: Sequence[Document],
    count: int,
    **prompt: Any,
) -> list[Question]:
    """Return questions on the most useful documents, enough to bring `finished` to `count`.

    `prompt` has the keyword arguments of `questions`.
    """
    chosen = most_informative(model, documents, count)
    is_new = ~np.isin(Corpus(chosen).fingerprints(), Corpus(finished).fingerprints())
    new = list(compress(chosen, is_new))[: count - len(finished)]
    asked = list(questions(model, new, **prompt))
    if len(finished) + len(asked) < count:
        log.warning(
            "only %d documents are left to ask about; the rest are blank, already labelled, or "
            "near-duplicates",
            len(asked),
        )
    if n_cut := sum(question.is_cut for question in asked):
        log.info(
            "only the start of %d long texts is sent; to send more, raise --max-characters from %d",
            n_cut,
            asked[0].max_characters,
        )
    return asked


def ask_all(
    questions: Sequence[Question],
    chat: Chat,
    answers: AnswerFile,
    concurrency: int,
    advance: Callable[[], None],
) -> Tally:
    """After a reason to stop, the requests in flight are still awaited and saved."""
    tally, waiting, running = Tally(), iter(questions), dict[Future[Reply], Question]()
    pool = ThreadPoolExecutor(concurrency)
    try:
        while True:
            for question in islice(waiting, 0 if tally.stop_reason else concurrency - len(running)):
                running[pool.submit(chat.ask, question)] = question
            if not running:
                return tally
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                document = running.pop(future).document
                try:
                    reply = future.result()
                except RequestError as error:
                    reply = Reply(Answer.failed(str(error)))
                    if error.is_fatal and not tally.stop_reason:
                        tally.stop_reason = str(error)
                else:
                    answers.add(document, reply.answer, chat.llm)
                tally.add(document, reply)
                advance()
    finally:
        pool.shutdown(wait=False)  # After Ctrl-C, a slow server must not hold the user up.
