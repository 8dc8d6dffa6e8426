"""SmolVLM's real weights, in the two GGUF files that llama-server reads."""

import json
import os
import re
import tempfile
from contextlib import contextmanager
from pathlib import Path

import gguf
from safetensors import safe_open

from axvlm_ros.loading import find_folder
from test.conftest import SMALL_MODEL

VERSION = 1


def gguf_files():
    """The language model and the vision tower, written once into the user's cache folder."""
    cache = Path(os.environ.get('XDG_CACHE_HOME') or Path.home() / '.cache') / 'axvlm_ros-tests'
    cache.mkdir(parents=True, exist_ok=True)
    paths = []
    for part, write in (('text', _write_text), ('vision', _write_vision)):
        paths.append(cache / f'smolvlm-256m-{part}-{VERSION}.gguf')
        if not paths[-1].exists():
            source = find_folder(SMALL_MODEL)
            with tempfile.TemporaryDirectory(dir=cache) as scratch:
                write(source, Path(scratch) / part)
                (Path(scratch) / part).rename(paths[-1])
    return paths


def _write_text(source, path):
    config = _read(source, 'config')['text_config']
    layers, head_dim = config['num_hidden_layers'], config['head_dim']
    with _writer(path, 'llama') as writer:
        writer.add_block_count(layers)
        writer.add_context_length(config['max_position_embeddings'])
        writer.add_embedding_length(config['hidden_size'])
        writer.add_feed_forward_length(config['intermediate_size'])
        writer.add_head_count(config['num_attention_heads'])
        writer.add_head_count_kv(config['num_key_value_heads'])
        writer.add_layer_norm_rms_eps(config['rms_norm_eps'])
        writer.add_rope_freq_base(config['rope_theta'])
        _add_tokenizer(writer, source)
        names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, layers)
        for name, tensor in _tensors(source, 'text_model|lm_head'):
            if re.search('[qk]_proj', name):  # llama.cpp's RoPE is interleaved.
                halves = tensor.reshape(-1, 2, head_dim // 2, tensor.shape[1])
                tensor = halves.swapaxes(1, 2).reshape(tensor.shape)
            writer.add_tensor(names.get_name(name.replace('text_model.', ''), ['.weight']), tensor)


def _add_tokenizer(writer, source):
    tokenizer = _read(source, 'tokenizer')
    special = {token['content']: token['id'] for token in tokenizer['added_tokens']}
    ids = tokenizer['model']['vocab'] | special
    tokens = sorted(ids, key=ids.get)
    merges = tokenizer['model']['merges']
    kinds = gguf.TokenType
    writer.add_tokenizer_model('gpt2')
    writer.add_tokenizer_pre('smollm')
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.CONTROL if t in special else kinds.NORMAL for t in tokens])
    writer.add_token_merges([pair if isinstance(pair, str) else ' '.join(pair) for pair in merges])
    writer.add_bos_token_id(ids['<|im_start|>'])
    writer.add_eos_token_id(ids['<end_of_utterance>'])
    writer.add_add_bos_token(False)
    writer.add_chat_template(_read(source, 'chat_template')['chat_template'])


def _write_vision(source, path):
    """At half the resolution, which takes a fifth of the time: every other position is kept."""
    model_config = _read(source, 'config')
    config = model_config['vision_config']
    with _writer(path, 'clip') as writer:
        writer.add_clip_has_vision_encoder(True)
        writer.add_clip_projector_type(gguf.VisionProjectorType.IDEFICS3)
        writer.add_vision_projector_scale_factor(model_config['scale_factor'])
        writer.add_vision_projection_dim(model_config['text_config']['hidden_size'])
        writer.add_vision_image_size(config['image_size'] // 2)
        writer.add_vision_patch_size(config['patch_size'])
        writer.add_vision_block_count(config['num_hidden_layers'])
        writer.add_vision_embedding_length(config['hidden_size'])
        writer.add_vision_feed_forward_length(config['intermediate_size'])
        writer.add_vision_head_count(config['num_attention_heads'])
        writer.add_vision_attention_layernorm_eps(config['layer_norm_eps'])
        writer.add_vision_use_gelu(True)
        writer.add_vision_image_mean([0.5] * 3)
        writer.add_vision_image_std([0.5] * 3)
        names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.MMPROJ, config['num_hidden_layers'])
        for name, tensor in _tensors(source, 'vision_model|connector'):
            if 'position_embedding' in name:
                side, hidden_size = config['image_size'] // config['patch_size'], tensor.shape[1]
                tensor = tensor.reshape(side, side, hidden_size)[::2, ::2].reshape(-1, hidden_size)
            writer.add_tensor(names.get_name(name, ['.weight', '.bias']), tensor)


def _read(source, name):
    return json.loads((source / f'{name}.json').read_bytes())


def _tensors(source, pattern):
    """In float32, which a build without AVX multiplies fastest."""
    with safe_open(source / 'model.safetensors', 'pt') as weights:
        for name in filter(re.compile(pattern).search, weights.keys()):
            yield name, weights.get_tensor(name).float().numpy()


@contextmanager
def _writer(path, architecture):
    writer = gguf.GGUFWriter(path, architecture)
    yield writer
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
