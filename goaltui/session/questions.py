"""Asks the user questions, one at a time."""

import asyncio
import itertools

from goaltui.protocol import Answer, Choice, Emit, Question, QuestionAsked, QuestionClosed


def yes_or_no(title: str, body: str, yes: str, no: str, remark: str = "") -> Question:
    return Question(title, body, (Choice("yes", "y", yes), Choice("no", "n", no)), remark=remark)


def confirm_check(command: str, source: str, no: str) -> Question:
    remark = f"It comes from {source}, and would run after every turn."
    return yes_or_no("Use this command as a check?", command, "Use it", no, remark)


class Questions:
    def __init__(self, emit: Emit, attended: bool) -> None:
        self._emit = emit
        self.attended = attended
        self._ids = itertools.count(1)
        self._waiting: dict[int, tuple[Question, asyncio.Future[Answer]]] = {}
        self._open: int | None = None

    @property
    def any_open(self) -> bool:
        return self._open is not None

    def ask(self, question: Question) -> asyncio.Future[Answer]:
        """Queues the question and returns its future answer. Cancel that to withdraw it."""
        number = next(self._ids)
        answer: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        if not self.attended:
            answer.set_result(Answer(number, question.choices[-1].id))
            return answer
        self._waiting[number] = question, answer
        answer.add_done_callback(lambda _: self._close(number))
        self._open_next()
        return answer

    def answer(self, answer: Answer) -> None:
        if answer.question != self._open:
            return
        question, future = self._waiting[answer.question]
        if not future.done() and any(choice.id == answer.choice for choice in question.choices):
            future.set_result(answer)

    def set_attended(self, attended: bool) -> None:
        """Sets whether a user can answer. If not, each question gets its last (safe) choice."""
        self.attended = attended
        for number, (question, future) in self._waiting.items():
            if not attended and not future.done():
                future.set_result(Answer(number, question.choices[-1].id))

    def withdraw_all(self) -> None:
        for _, future in self._waiting.values():
            future.cancel()

    def _close(self, number: int) -> None:
        del self._waiting[number]
        if self._open == number:
            self._open = None
            self._emit(QuestionClosed(number))
        self._open_next()

    def _open_next(self) -> None:
        for number, (question, future) in self._waiting.items():
            if self._open is None and not future.done():
                self._open = number
                self._emit(QuestionAsked(number, question))
