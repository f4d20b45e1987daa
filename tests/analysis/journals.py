"""Runs written straight into a journal, so that a test or a benchmark decides every score and cost."""

from pydantic_core import to_jsonable_python

from hourglass.graph.topologies import GRAPHS
from hourglass.models import ModelSpec
from hourglass.runs.journal import Journal, Manifest, MethodRecord
from hourglass.runs.settings import Settings
from hourglass.state import CallKey, Outcome, Problem, Reply, Request, Score, Step, Task, Usage


def new_journal(folder, methods, problems, samples, domain="custom", caveats=()):
    models = {"main": ModelSpec(name="openai:scripted")}
    record = MethodRecord(graph="hourglass", topology=GRAPHS["hourglass"].describe(), models=models)
    settings = to_jsonable_python(vars(Settings(domain, graphs={}, samples=samples)))
    manifest = Manifest(
        settings=settings,
        domain=domain,
        options={},
        methods=dict.fromkeys(methods, record),
        fingerprints={},
        caveats=caveats,
    )
    return Journal.create(folder, manifest, problems)


def check(round, fit):
    feedback = {"passed": fit == 1, "fit": fit, "text": f"It fits {fit:.0%}.", "detail": {}}
    return Step(stage="check", round=round, wrote={"feedback": feedback})


def write_run(folder, methods, prices=None, clusters=None, answer="yes", caveats=()):
    """`methods` gives each one's samples, task by task, as in `{"a": ["10", "1."]}`.

    1 is right, 0 is wrong, f fits the examples and is wrong, and a dot is not finished.
    """
    first = next(iter(methods.values()))
    problems = [
        Problem(task=Task(id=f"t{n}", queries=("q",)), answers=[answer], cluster=clusters and clusters[n])
        for n in range(len(first))
    ]
    with new_journal(folder, methods, problems, len(first[0]), caveats=caveats) as journal:
        for method, tasks in methods.items():
            price = (prices or {}).get(method, 1.0)
            reply = Reply(text="", usage=Usage(calls=1, input_tokens=round(1000 * (price or 1)), cost_usd=price))
            for n, signs in enumerate(tasks):
                for sample, sign in enumerate(signs):
                    journal.add_call(
                        CallKey(method, f"t{n}", sample, "induce", 0, 0), "m", Request(parts=("p",)), reply
                    )
                    outcome = Outcome(predictions=(answer if sign == "1" else "no",), steps=(check(0, sign != "0"),))
                    if sign != ".":
                        journal.add_result(method, f"t{n}", sample, outcome, Score(marks=(sign == "1",)))
    return folder
