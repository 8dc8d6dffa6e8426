"""The model families, one folder each, with the same file names: see docs/adding-a-model.md.

A family's `cpu.py` and `npu.py` each have `load(job: LoadJob) -> Vlm`. An NPU package has no
dependable config, so `npu.py` also has `recognises(folder: Path) -> bool`.
"""

CPU_FAMILIES = {
    'smolvlm': 'smolvlm',
    'idefics3': 'smolvlm',
    'minicpmv': 'minicpmv',
    'deepseek_vl_v2': 'deepseek_vl2',
    'mllama': 'mllama',
    'umm': 'cheers',
    'chatglm': 'visualglm',
}
"""The family's folder, by the `model_type` in config.json."""

NPU_FAMILIES = ('minicpmv', 'smolvlm')
