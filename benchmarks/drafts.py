"""What drafts save: the same requests with and without them, on the default model.

On the CPU, decoding is timed from the end of a prefill without drafts, so drafted tokens that ride
in the prompt's pass are paid for. With --npu, the simulator counts graph runs instead.
"""

import argparse
import json
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import scenes

import axvlm_ros
from axvlm_ros.engine import Options, Request

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

DETAIL = Request('Describe this image in detail.', max_tokens=48)
FIELDS = {
    'main_object_in_view': {'type': 'string', 'maxLength': 20},
    'number_of_people_visible': {'type': 'integer', 'maximum': 20},
    'is_the_path_ahead_clear': {'type': 'boolean'},
}
REPORT = {'type': 'object', 'properties': FIELDS, 'required': [*FIELDS]}
# An anchor keeps it from being asked field by field, so a grammar writes its keys.
SCHEMA = json.dumps(REPORT | {'additionalProperties': False, '$anchor': 'report'})

Workloads = dict[str, list[list[Request]]]
"""By name: sequences of requests, each of which starts with no earlier answers."""


def workloads(folder: Path | None, count: int) -> Workloads:
    random = np.random.default_rng(0)

    def asking(request: Request, views: list[np.ndarray]) -> list[Request]:
        return [replace(request, pictures=[scenes.noisy(view, random)]) for view in views]

    photos = scenes.photos(folder)
    pans = [view for photo in photos[:count] for view in scenes.pan(photo)]
    unrelated = [scenes.whole(photo) for photo in photos[: len(pans)]]
    first_time = asking(Request('Report on this scene.', json_schema=SCHEMA), unrelated[:count])
    return {
        'Slow pans, the default question': [asking(Request(), pans)],
        'Slow pans, 48 tokens of detail': [asking(DETAIL, pans)],
        'Unrelated pictures, the default question': [asking(Request(), unrelated)],
        'Unrelated pictures, 48 tokens of detail': [asking(DETAIL, unrelated)],
        'JSON under a grammar, asked for the first time': [[each] for each in first_time],
    }


def cpu_table(loads: Workloads) -> Iterator[str]:
    yield '| Workload | Tokens a pass | Decoding, times as fast | Same text |\n|---|---|---|---|'
    with axvlm_ros.load(drafts=False) as plain, axvlm_ros.load() as drafting:
        for vlm in (plain, drafting):  # Warms up, and builds the grammar's tokenizer.
            vlm.ask(None, 'One?', json_schema={'type': 'integer'})
        for name, sequences in loads.items():
            total: Counter[str] = Counter()
            for sequence in sequences:
                plain.forget()
                drafting.forget()
                for request in sequence:
                    total.update(_compare(plain, drafting, request))
            per_pass, ratio = total['tokens'] / total['passes'], total['plain'] / total['drafting']
            same = f'{total["same"]} of {total["answers"]}'
            yield f'| {name} | {per_pass:.2f} | {ratio:.2f} | {same} |'


def _compare(plain: axvlm_ros.Vlm, drafting: axvlm_ros.Vlm, request: Request) -> dict[str, float]:
    expected, decoder = plain.answer(request), drafting.decoder
    with patch.object(decoder, 'feed', wraps=decoder.feed) as feed:
        answer = drafting.answer(request)
    usage = answer.usage
    return {
        'answers': 1,
        'same': answer.text == expected.text,
        'tokens': usage.generated_tokens,
        'passes': feed.call_count,
        'plain': expected.usage.decode_time,
        'drafting': usage.decode_time + usage.prefill_time - expected.usage.prefill_time,
    }


def npu_table(loads: Workloads) -> Iterator[str]:
    """SmolVLM2-500M's weights in the vendor's shapes, planned at its own costs and Qwen3-VL's."""
    import pytest

    from axvlm_ros.backends.axera import shape_groups
    from axvlm_ros.families.qwen3_vl.npu import CHUNK_COST
    from axvlm_ros.loading import find_folder
    from test.simulator import npu, packages

    npu.attach(pytest.MonkeyPatch())
    checkpoint = find_folder(axvlm_ros.DEFAULT_MODEL)
    costs = {"SmolVLM2's": shape_groups.ChunkCost(), "Qwen3-VL's": CHUNK_COST}
    yield '| Workload | Costs | Drafts | Decode passes | Chunks | Post runs | Estimated cost |'
    yield '|---' * 7 + '|'
    with tempfile.TemporaryDirectory() as folder:
        package = packages.smolvlm2_flat(Path(folder), checkpoint)
        for cost_name, cost in costs.items():
            with (
                patch.object(shape_groups, 'ChunkCost', lambda cost=cost: cost),
                axvlm_ros.load(package, tokenizer=str(checkpoint)) as vlm,
            ):
                for name, sequences in loads.items():
                    for drafts in (False, True):
                        vlm.use_shortcuts(Options(drafts=drafts))
                        cells = ' | '.join(f'{n:.2f}' for n in _runs_per_token(vlm, sequences))
                        yield f'| {name} | {cost_name} | {"on" if drafts else "off"} | {cells} |'


def _runs_per_token(vlm: axvlm_ros.Vlm, sequences: list[list[Request]]) -> np.ndarray:
    """Decode passes, chunks, runs of the post graph, and the passes' cost in decode passes."""
    runner, tokens = vlm.decoder._runner, 0
    with (
        patch.object(runner, 'run', wraps=runner.run) as run,
        patch.object(runner, 'logits', wraps=runner.logits) as post,
    ):
        for sequence in sequences:
            vlm.forget()
            tokens += sum(vlm.answer(request).usage.generated_tokens for request in sequence)
    groups = [call.args[0].group for call in run.call_args_list]
    decodes = sum(group.seq_len == 1 for group in groups)
    cost = sum(group.cost for group in groups)
    return np.array([decodes, len(groups) - decodes, post.call_count, cost]) / tokens


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--photos', type=Path, help='a folder of .jpg photos, of unrelated scenes')
    parser.add_argument('--pans', type=int, default=4, help='over the first so many photos')
    parser.add_argument('--npu', action='store_true', help='for the default question only')
    arguments = parser.parse_args()
    loads = workloads(arguments.photos, arguments.pans)
    if arguments.npu:
        rows = npu_table({name: load for name, load in loads.items() if 'default' in name})
    else:
        rows = cpu_table(loads)
    for row in rows:
        print(row, flush=True)


if __name__ == '__main__':
    main()
