"""Questions put side by side, with each answer saved as it comes."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from itertools import islice

from mlf.data import Corpus, Document
from mlf.teacher.answers import Answers
from mlf.teacher.chat import Chat, NoAnswerError, Reply
from mlf.teacher.questions import Question

log = logging.getLogger(__name__)

# After so many useless replies in a row, the rest would be money lost.
_MOST_USELESS = 8


@dataclass
class Tally:
    saved: int = 0
    # Of those saved.
    unknown: int = 0
    prompt_tokens: int = 0
    answer_tokens: int = 0
    # Why a question is still open: the cause of a stop, or else the last failure.
    failure: str | None = None


def unanswered(
    chosen: Sequence[Document], answered: Sequence[Document], count: int
) -> list[Document]:
    """Return the first of `chosen` that bring the answered documents to `count`."""
    known = set(Corpus(answered).fingerprints().tolist())
    pairs = zip(chosen, Corpus(chosen).fingerprints().tolist(), strict=True)
    return [document for document, own in pairs if own not in known][
        : max(0, count - len(answered))
    ]


def ask_all(
    questions: Sequence[Question],
    chat: Chat,
    answers: Answers,
    at_once: int,
    advance: Callable[[], None],
) -> Tally:
    """A failed request is not saved, so the next call repeats it. An unreadable answer is."""
    tally, useless, is_stopped = Tally(), 0, False
    waiting, running = iter(questions), dict[Future[Reply], Question]()
    pool = ThreadPoolExecutor(at_once)
    try:
        while True:
            for question in islice(waiting, 0 if is_stopped else at_once - len(running)):
                running[pool.submit(chat.ask, question)] = question
            if not running:
                return tally
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                document, is_final = running.pop(future).document, False
                try:
                    reply = future.result()
                except NoAnswerError as error:
                    problem, is_final, useless = str(error), error.is_final, useless + 1
                    tally.failure = tally.failure if is_stopped else f"{document.origin}: {problem}"
                else:
                    answers.add(document, reply.tags, chat.llm)
                    _count(reply, tally)
                    problem = reply.tags.problem or ""
                    useless = useless + 1 if reply.tags.labels is None else 0
                if not is_stopped and (is_final or useless >= _MOST_USELESS):
                    is_stopped = True
                    start = "" if is_final else f"{useless} replies in a row were of no use: "
                    tally.failure = start + problem
                elif problem and not is_stopped:
                    log.info("%s: %s", document.origin, problem)
                advance()
    finally:
        pool.shutdown(wait=False)  # After Ctrl-C, a slow server must not hold the user up.


def _count(reply: Reply, tally: Tally) -> None:
    tally.saved += 1
    tally.unknown += reply.tags.labels is None
    tally.prompt_tokens += reply.prompt_tokens
    tally.answer_tokens += reply.answer_tokens
