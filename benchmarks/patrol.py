"""A robot's workload, for cpu.py: a description and three yes/no questions at each frame.

The robot drives and stops in turn, and no two frames have the same pixels. The questions come one
after another, as from a behaviour tree. Every engine keeps its caches for the whole patrol.
"""

import sys
from collections.abc import Iterator, Sequence
from functools import partial
from statistics import mean
from typing import Any

from patrol_contenders import AxvlmPatrol, LlamaCppPatrol, Visit
from scenes import PatrolFrame
from worker import Worker

OURS, PLAIN = 'axvlm', 'axvlm, without scene reuse and drafts'
LLAMA, BORROWING = 'llama.cpp', 'llama.cpp, given our scene reuse and drafts'

Results = dict[str, dict[str, Any]]


def measure(route: Sequence[PatrolFrame], threads: int) -> Results:
    import peers

    llama = partial(LlamaCppPatrol, peers.SITE, peers.DECODER, peers.ENCODER, threads)
    factories = {
        OURS: partial(AxvlmPatrol, threads),
        PLAIN: partial(AxvlmPatrol, threads, scene_reuse=0.0, drafts=False),
        LLAMA: partial(llama, borrows=False),
        BORROWING: partial(llama, borrows=True),
    }
    workers = {name: Worker(factory) for name, factory in factories.items()}
    visits: dict[str, list[Visit]] = {name: [] for name in workers}
    for number, frame in enumerate(route, 1):
        print(f'Frame {number} of {len(route)}', file=sys.stderr)
        for name, worker in workers.items():
            visits[name].append(worker.call('visit', frame.pixels))
    for worker in workers.values():
        worker.stop()
    sizes = {name: done[0].prompt_tokens for name, done in visits.items()}
    if len(set(sizes.values())) > 1:
        sys.exit(f'The engines saw different numbers of prompt tokens: {sizes}')
    return {name: _summary(route, done, visits[OURS]) for name, done in visits.items()}


def _summary(route: Sequence[PatrolFrame], visits: list[Visit], ours: list[Visit]) -> dict:
    def seconds(*, is_standing: bool) -> float:
        pairs = zip(route, visits, strict=True)
        return mean(visit.seconds for frame, visit in pairs if frame.is_standing == is_standing)

    same = [
        mine == theirs
        for visit, other in zip(visits, ours, strict=True)
        for mine, theirs in zip(visit.verdicts, other.verdicts, strict=True)
    ]
    return {
        'driving_s': seconds(is_standing=False),
        'standing_s': seconds(is_standing=True),
        'total_s': sum(visit.seconds for visit in visits),
        'tokens': sum(visit.generated_tokens for visit in visits),
        'same_verdicts': [sum(same), len(same)],
        'texts': [visit.text for visit in visits],
    }


def table(results: Results) -> Iterator[str]:
    yield (
        "| Engine | A frame, driving | Standing | Whole patrol | Times axvlm's "
        "| Tokens | Verdicts as axvlm's |"
    )
    yield '|---' * 7 + '|'
    row = (
        '| {} | {driving_s:.2f} s | {standing_s:.2f} s | {total_s:.1f} s | {:.2f} | {tokens} '
        '| {same_verdicts[0]} of {same_verdicts[1]} |'
    )
    for name, result in results.items():
        yield row.format(name, result['total_s'] / results[OURS]['total_s'], **result)
