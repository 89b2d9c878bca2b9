"""The scheduler and the table, on a model whose steps cost what a formula says."""

import random

import pytest

from togsim_serving import (
    Cost,
    Policy,
    Reach,
    Request,
    Settings,
    StateLayout,
    Step,
    at_rate,
    course_of,
    load_policy,
    poisson_requests,
    request_rows,
    serve,
)
from togsim_target import Error

LAYOUTS = {
    "full": StateLayout(((Reach(), 8),)),
    "mixed": StateLayout(((Reach(window=40), 4), (Reach(chunk=100), 2), (Reach(), 1)), 300),
    "recurrent": StateLayout((), 900),
}


class Formula:
    def __init__(self, layout=LAYOUTS["full"], free_bytes=1 << 30, workspace=0):
        self.layout, self.free_bytes, self.workspace, self.simulated = layout, free_bytes, workspace, []

    def logits_bytes(self, sequences):
        return 0

    def check(self, requests):
        return ()

    def times_s(self, steps):
        return [self.simulate(step).seconds for step in steps]

    def simulate(self, step):
        self.simulated.append(step)
        seconds = max(0.01, 2e-5 * step.tokens)
        for group in step.groups:
            read = max(self.layout.held_bytes(group.tokens, context) for context in group.contexts)
            seconds += 1e-4 + group.count * read * (1e-8 + 1e-10 * group.tokens)
        return Cost(seconds, 100 * seconds, 20, self.workspace * step.tokens)


def one(model, requests, **settings):
    return serve(model, [requests], Settings(**settings))[0]


def varied(count, rate, longest=300):
    draw = random.Random(0).randint
    return [Request(each.arrival_s, draw(1, longest), draw(1, 80)) for each in poisson_requests(rate, count, 1, 1)]


def test_an_idle_server_takes_the_time_of_its_steps():
    model = Formula()
    figures = one(model, [Request(0, 700, 3), Request(100, 700, 3)]).figures
    prefill, *decodes = (model.simulate(Step.alike(1, *each)).seconds for each in ((700, 700), (1, 701), (1, 702)))
    busy = 2 * (prefill + sum(decodes))
    assert figures["ttft_ms"]["p99"] == pytest.approx(1e3 * prefill)
    assert figures["tpot_ms"]["p50"] == pytest.approx(1e3 * sum(decodes) / 2)
    assert figures["tokens_per_s"] == pytest.approx(6 / (100 + busy / 2))
    assert figures["joules_per_token"] == pytest.approx(100 * busy / 6)
    assert figures["idle_energy_j"] == pytest.approx(20 * (100 - busy / 2))


def shapes(served):
    return [[(group.tokens, group.contexts) for group in each.step.groups] for each in served.run.steps]


def test_a_prefill_is_chunked_beside_the_decodes_or_holds_them_up():
    requests = [Request(0, 5, 3), Request(0.001, 12, 1)]
    together = [[(5, (5,))], [(1, (6,)), (7, (7,))], [(1, (7,)), (5, (12,))]]
    assert shapes(one(Formula(), requests, step_tokens=8)) == together
    apart = [[(5, (5,))], [(8, (8,))], [(4, (12,))], [(1, (6,))], [(1, (7,))]]
    assert shapes(one(Formula(), requests, step_tokens=8, policy=load_policy("prefill_first"))) == apart


def test_the_latest_request_is_preempted_and_computed_again():
    served = one(Formula(free_bytes=3 * 4 * 8), [Request(0, 4, 3), Request(0, 4, 2)], page_tokens=4)
    assert shapes(served) == [[(4, (4, 4))], [(1, (5,))], [(1, (6,))], [(5, (5,))]]
    assert [row["preemptions"] for row in request_rows(served.run)] == [0, 1]


@pytest.mark.parametrize("policy", ["decode_first", "prefill_first"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_token_is_produced_within_the_limits(layout, policy):
    model, requests = Formula(LAYOUTS[layout], free_bytes=5000), varied(150, 30)
    served = one(model, requests, step_tokens=128, max_batch=7, policy=load_policy(policy))
    assert [row["output_tokens"] for row in request_rows(served.run)] == [each.output_tokens for each in requests]
    assert all(row["queued_ms"] >= 0 for row in request_rows(served.run))
    for record in served.run.steps:
        work = [(group.tokens, context) for group in record.step.groups for context in group.contexts]
        assert sum(model.layout.held_bytes(*each, 16) for each in work) <= record.cache_bytes <= 5000
        assert len(work) <= 7 and record.step.tokens <= 128
    assert (served.figures["preemptions"] > 0) == (layout != "recurrent")
    assert max(course_of(served.run, 50)["cache_bytes"]) == served.figures["peak_cache_bytes"]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_table_follows_the_steps(layout):
    replay = one(Formula(LAYOUTS[layout]), varied(200, 12, 1500), step_tokens=1024, replays=100).figures["replay"]
    # The formula has a corner at 500 tokens, which the line between the points beside it misses by 8.5%.
    assert len(replay["steps"]) == 100 and replay["mean_error"] < 0.01 and replay["largest_error"] < 0.085


def test_latency_grows_with_the_rate_on_one_table():
    model, requests = Formula(), varied(300, 1, 6000)
    slow, fast = (each.figures for each in serve(model, [requests, at_rate(requests, 50)], Settings(replays=0)))
    assert fast["arrivals_per_s"] == pytest.approx(50) and fast["ttft_ms"]["p50"] > 10 * slow["ttft_ms"]["p50"]
    assert len(set(model.simulated)) == len(model.simulated) < 70


def test_steps_shrink_to_leave_room_for_the_cache():
    figures = one(Formula(free_bytes=100_000, workspace=60), varied(100, 5)).figures
    assert (figures["step_tokens"], figures["cache_bytes"]) == (512, 100_000 - 60 * 512)
    with pytest.raises(Error, match="a step of 4,096 tokens needs"):
        one(Formula(free_bytes=100_000, workspace=60), varied(100, 5), step_tokens=4096)


def test_a_request_that_can_never_fit():
    with pytest.raises(Error, match=r"t.csv:3: its 60 \+ 6 tokens can never fit"):
        one(Formula(free_bytes=64 * 8), [Request(0, 60, 5), Request(0, 60, 6, "t.csv:3")])


def test_policies_that_go_wrong(tmp_path):
    class Idle(Policy):
        def fill(self, batch, running, waiting):
            pass

    with pytest.raises(Error, match="makes no progress"):
        one(Formula(), varied(3, 1), policy=Idle())
    (tmp_path / "p.py").write_text("policy = 3")
    with pytest.raises(Error, match="must set `policy`"):
        load_policy(str(tmp_path / "p.py"))


def test_a_policy_from_a_file(tmp_path):
    (tmp_path / "p.py").write_text(
        "from togsim_serving import Policy\n"
        "class Shortest(Policy):\n"
        "    def fill(self, batch, running, waiting):\n"
        "        super().fill(batch, running, sorted(waiting, key=lambda job: job.pending))\n"
        "policy = Shortest()\n"
    )
    requests = [Request(0, 8, 1), Request(0, 3, 1)]
    served = one(Formula(), requests, max_batch=1, policy=load_policy(str(tmp_path / "p.py")))
    assert shapes(served) == [[(3, (3,))], [(8, (8,))]]
