import pytest

import hourglass
from tests.helpers import REPLY, run_arc
from tests.loopback import Answer, Failure
from tests.loopback.batches import BatchLoopback


@pytest.mark.isolated
def test_one_budget_holds_for_all_workers_and_batches_finish_the_run(server, tmp_path):
    dear = Answer(REPLY, input_tokens=0, output_tokens=100_000)
    server.reply = lambda prompt: Failure("server") if len(server.prompts) == 2 else dear
    run = run_arc(server, tmp_path, tasks=8, workers=2)
    assert run.results[0].cost_usd == pytest.approx(9) and "--budget" in run.stopped
    with BatchLoopback(lambda prompt: REPLY) as provider:
        run = hourglass.resume(run.folder, tier="batch", base_url=provider.openai_url, budget=100, progress=False)
    assert run.complete and len(provider.prompts) == 8 * 3 - 3
