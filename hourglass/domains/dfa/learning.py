"""A model-free learner as a graph of one stage."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from queue import SimpleQueue

from hourglass import automata
from hourglass.automata import DFA, Learner, Query, Question, Teacher
from hourglass.automata.teacher import TooDeep
from hourglass.domains.sample import Sample
from hourglass.graph import Graph, InvalidOutput, Stage
from hourglass.threads import cores

LEARNER = "learner"


def learner_graph(learner: Learner | str) -> Graph:
    """From a built-in learner's name, or any function from a `Teacher` to the accepted DFA."""

    async def learn(context: Sample) -> list[DFA]:
        return [await _teach(learner, context)]

    return Graph(draft=(Stage(LEARNER, writes=("answer",), run=learn),))


@cache
def _pool() -> ThreadPoolExecutor:
    # A pool of their own: learners wait for the oracle, which must find a free thread in the usual one.
    return ThreadPoolExecutor(cores(), thread_name_prefix="hourglass-learner")


async def _teach(learner: Learner | str, sample: Sample) -> DFA:
    """Run the blocking learner on a thread, and carry its questions to the oracle. None in a queue ends the talk."""
    loop = asyncio.get_running_loop()
    questions: asyncio.Queue[Question | None] = asyncio.Queue()
    replies: SimpleQueue[Query | None] = SimpleQueue()

    def ask(question: Question) -> Query:
        loop.call_soon_threadsafe(questions.put_nowait, question)
        if (reply := replies.get()) is None:
            raise asyncio.CancelledError
        return reply

    def learn(teacher: Teacher) -> DFA:
        return (automata.learner(learner) if isinstance(learner, str) else learner)(teacher)

    learning = loop.run_in_executor(_pool(), learn, Teacher(sample.task.facts["alphabet"], ask))
    learning.add_done_callback(lambda _: questions.put_nowait(None))
    try:
        while (question := await questions.get()) is not None:
            replies.put(await sample.consult(question))
        return learning.result()
    except TooDeep as error:
        raise InvalidOutput(f"the learner gave up on the target: {error}") from None
    finally:
        replies.put(None)
        learning.cancel()
