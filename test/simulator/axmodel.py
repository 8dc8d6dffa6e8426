"""The simulator's .axmodel files: tensors for the C driver, and a program for compute.py."""

import json
import math

import numpy as np
import onnx
from ml_dtypes import bfloat16

from test.simulator.npu import TYPE_CODES


def write_axmodel(path, groups, program):
    """`groups` is a list of (inputs, outputs), each {name: (dtype, shape)}."""
    lines = [f'AXSIM {len(groups)} {len(groups[0][0])} {len(groups[0][1])}']
    for inputs, outputs in groups:
        for name, (dtype, shape) in [*inputs.items(), *outputs.items()]:
            size = math.prod(shape) * np.dtype(dtype).itemsize
            lines.append(' '.join(map(str, [name, *TYPE_CODES[dtype], size, len(shape), *shape])))
    lines.append(json.dumps(program))
    # A real one is an ONNX file too.
    model = onnx.ModelProto(ir_version=8, graph=onnx.GraphProto(doc_string='\n'.join(lines)))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(model.SerializeToString())


def layer_groups(width, cache_width, chunk, decode, ladder):
    """A layer's groups: one for each length in `decode`, then one for each history in `ladder`."""

    def group(rows, history):
        cache = (bfloat16, (1, history, cache_width) if history else (1, 1, width))
        hidden, new_rows = (bfloat16, (1, rows, width)), (bfloat16, (1, rows, cache_width))
        inputs = {
            'K_cache': cache,
            'V_cache': cache,
            'indices': (np.uint32, (1, rows)),
            'input': hidden,
            'mask': (bfloat16, (1, rows, history + rows)),
        }
        return inputs, {'K_cache_out': new_rows, 'V_cache_out': new_rows, 'output': hidden}

    return [group(1, length) for length in decode] + [group(chunk, rows) for rows in ladder]
