"""A model-free learner as a graph of one stage."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from queue import SimpleQueue
from traceback import extract_tb

from hourglass.automata import DFA, Learner, Query, Question, Teacher
from hourglass.automata.teacher import TooDeep
from hourglass.domains.sample import Sample
from hourglass.errors import blame
from hourglass.graph import Graph, InvalidOutput, Stage
from hourglass.threads import cores

LEARNER = "learner"


def learner_graph(learner: Learner | str) -> Graph:
    """From a built-in learner's name, or any function from a `Teacher` to the accepted DFA."""

    async def learn(context: Sample) -> list[DFA | None]:
        try:
            if isinstance(learner, str):  # Ours run beside the oracle: a trip to it costs far more than a query.
                return [(await context.consult(learner))[-1].hypothesis]
            return [await _teach(learner, context)]
        except TooDeep as error:
            raise InvalidOutput(f"the learner gave up on the target: {error}") from None

    return Graph(draft=(Stage(LEARNER, writes=("answer",), run=learn),))


@cache
def _pool() -> ThreadPoolExecutor:
    # A pool of their own: learners wait for the oracle, which must find a free thread in the usual one.
    return ThreadPoolExecutor(cores(), thread_name_prefix="hourglass-learner")


async def _teach(learner: Learner, sample: Sample) -> DFA:
    """Run a user's learner on a thread, and carry its questions to the oracle. None in a queue ends the talk."""
    loop = asyncio.get_running_loop()
    questions: asyncio.Queue[Question | None] = asyncio.Queue()
    replies: SimpleQueue[Query | None] = SimpleQueue()

    def ask(question: Question) -> Query:
        loop.call_soon_threadsafe(questions.put_nowait, question)
        if (reply := replies.get()) is None:
            raise asyncio.CancelledError
        return reply

    def learn(teacher: Teacher) -> DFA:
        try:
            return learner(teacher)
        except TooDeep:
            raise
        except Exception as error:
            called = extract_tb(error.__traceback__)[:2][-1]  # whatever kind of callable it is
            raise blame(error, "the learner", called.filename) from error

    learning = loop.run_in_executor(_pool(), learn, Teacher(sample.task.facts["alphabet"], ask))
    learning.add_done_callback(lambda _: questions.put_nowait(None))
    try:
        while (question := await questions.get()) is not None:
            replies.put(await sample.consult(question))
        return learning.result()
    finally:
        replies.put(None)
        learning.cancel()
