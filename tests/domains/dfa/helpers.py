import json

import hourglass
from hourglass.analysis.automata import episode

ODD_BS = {"alphabet": ["a", "b"], "start": 0, "accepting": [1], "transitions": [[0, 1], [1, 0]]}
NOTHING = {"start": 0, "accepting": [], "transitions": [[0, 0]]}


def write_targets(folder, *targets):
    path = folder / "targets.jsonl"
    path.write_text("".join(json.dumps(target) + "\n" for target in targets))
    return path


def run_dfa(folder, graphs, server=None, target=ODD_BS, wire="chat", **options):
    if server:
        options["model"] = hourglass.ModelSpec(**server.model(wire))
    data = target and write_targets(folder, target)
    return hourglass.run("dfa", graphs=graphs, data=data, out=folder / "run", progress=False, **options)


def episode_of(run, method):
    return episode(run.journal.score(method, "dfa-1", 0))


def proposing(automaton):
    """One reply that suits every stage."""
    tags = "".join(f"<{tag}>the {tag}</{tag}>\n" for tag in ("scaffold", "phi", "rule", "plan", "codebook"))
    return f"{tags}```json\n{json.dumps(automaton)}\n```"


def in_turn(*replies):
    """The last one repeats."""
    left = list(replies)
    return lambda prompt: left.pop(0) if len(left) > 1 else left[0]
