"""The engines that cpu.py compares. Each imports only what it needs, in a process of its own."""

import ctypes
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

QUESTION = 'Describe this image in detail.'
TOKENS = 32
TILE_SIZE = 512
PROMPT_PREFIX = '<|im_start|>User:<fake_token_around_image><global-img>'
PROMPT_SUFFIX = f'<fake_token_around_image>{QUESTION}<end_of_utterance>\nAssistant:'


class Run(NamedTuple):
    """One answer of `TOKENS` tokens about a frame that the engine has not seen."""

    first_token_s: float
    total_s: float
    image_tokens: int
    prompt_tokens: int
    text: str


def tile_of(frame: np.ndarray) -> np.ndarray:
    return np.array(Image.fromarray(frame).resize((TILE_SIZE, TILE_SIZE), Image.Resampling.LANCZOS))


def _timed(tokens: Iterator[int]) -> tuple[float, float, list[int]]:
    began = perf_counter()
    ids = [next(tokens)]
    first = perf_counter() - began
    ids += islice(tokens, TOKENS - 1)
    return first, perf_counter() - began, ids


class Axvlm:
    """Through the public API, so the times include all that a user waits for."""

    def __init__(self, folder: Path, threads: int, **options: Any) -> None:
        import axvlm_ros

        self.vlm = axvlm_ros.load(folder, cpu_threads=threads, **options)
        self.version = self.vlm.facts['runtime']

    def answer(self, frame: np.ndarray) -> Run:
        from axvlm_ros.engine import Request

        self.vlm.forget()
        request, times = Request(QUESTION, [frame], max_tokens=TOKENS), []
        began = perf_counter()
        answer = self.vlm.answer(request, on_piece=lambda _: times.append(perf_counter() - began))
        total = perf_counter() - began
        if answer.usage.generated_tokens != TOKENS:
            raise RuntimeError(f'The answer has fewer than {TOKENS} tokens: {answer.text}')
        image_tokens = sum(len(insert.rows) for insert in self.vlm.family.prompt(request).inserts)
        return Run(times[0], total, image_tokens, answer.usage.prompt_tokens, answer.text)

    def check(self, frame: np.ndarray, questions: list[str], cached: bool) -> float:
        """The seconds for yes/no questions; unless `cached`, every cache is emptied first."""
        if not cached:
            self.vlm.forget()
        began = perf_counter()
        self.vlm.check(frame, questions)
        return perf_counter() - began


class LlamaCpp:
    """Through the C API that llama-server and llama_ros call, with no Python in between tokens."""

    def __init__(self, site: Path, decoder: Path, encoder: Path, threads: int) -> None:
        sys.path.insert(0, str(site))
        import llama_cpp
        from llama_cpp import mtmd_cpp

        self._api, self._mtmd = llama_cpp, mtmd_cpp
        self.version = f'llama-cpp-python {llama_cpp.__version__}'
        self._model = llama_cpp.Llama(
            str(decoder), n_threads=threads, n_threads_batch=threads, flash_attn=True, verbose=False
        )
        self._silence = llama_cpp.llama_log_callback(lambda *_: None)
        mtmd_cpp.mtmd_helper_log_set(self._silence, None)
        settings = mtmd_cpp.mtmd_context_params_default()
        settings.use_gpu, settings.n_threads, settings.warmup = False, threads, False
        self._encoder = mtmd_cpp.mtmd_init_from_file(bytes(encoder), self._model.model, settings)
        self._image_tokens = self._prompt_tokens = 0

    def answer(self, frame: np.ndarray) -> Run:
        first, total, ids = _timed(self._tokens(frame))
        text = self._model.detokenize(ids).decode().strip()
        return Run(first, total, self._image_tokens, self._prompt_tokens, text)

    def _tokens(self, frame: np.ndarray) -> Iterator[int]:
        model = self._model
        model.reset()
        model.eval(model.tokenize(PROMPT_PREFIX.encode(), add_bos=False, special=True))
        self._prefill_image(tile_of(frame))
        model.eval(model.tokenize(PROMPT_SUFFIX.encode(), add_bos=False, special=True))
        self._prompt_tokens = model.n_tokens
        while True:
            token = int(self._logits(-1).argmax())
            yield token
            model.eval([token])

    def _logits(self, row: int) -> np.ndarray:
        logits = self._api.llama_get_logits_ith(self._model.ctx, row)
        return np.ctypeslib.as_array(logits, (self._model.n_vocab(),))

    def _prefill_image(self, tile: np.ndarray) -> None:
        """llama.cpp gives even one tile twice, as a slice and globally: only the latter is run."""
        mtmd, model = self._mtmd, self._model
        bitmap = mtmd.mtmd_bitmap_init(TILE_SIZE, TILE_SIZE, np.ctypeslib.as_ctypes(tile.ravel()))
        chunks, marker = mtmd.mtmd_input_chunks_init(), mtmd.mtmd_default_marker()
        text = mtmd.mtmd_input_text(marker, len(marker), False, True)
        bitmaps = (mtmd.mtmd_bitmap_p_ctypes * 1)(bitmap)
        failed = mtmd.mtmd_tokenize(self._encoder, chunks, ctypes.byref(text), bitmaps, 1)
        global_image = mtmd.mtmd_input_chunks_get(chunks, mtmd.mtmd_input_chunks_size(chunks) - 2)
        end = self._api.llama_pos()
        if failed or mtmd.mtmd_helper_eval_chunk_single(
            self._encoder, model.ctx, global_image, model.n_tokens, 0, 512, False, ctypes.byref(end)
        ):
            raise RuntimeError('llama.cpp could not encode the frame.')
        self._image_tokens, model.n_tokens = end.value - model.n_tokens, end.value
        mtmd.mtmd_input_chunks_free(chunks)
        mtmd.mtmd_bitmap_free(bitmap)


class Transformers:
    """In float32, with a bare greedy loop in place of `generate`."""

    def __init__(self, folder: Path, threads: int) -> None:
        import torch
        import transformers

        torch.set_num_threads(threads)
        torch.set_grad_enabled(False)
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self._torch, self._new_cache = torch, transformers.DynamicCache
        self.version = f'transformers {transformers.__version__}, torch {torch.__version__}'
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        self._model = transformers.AutoModelForImageTextToText.from_pretrained(
            folder, dtype=torch.float32
        )

    def answer(self, frame: np.ndarray) -> Run:
        image_tokens = self._model.model.image_seq_len
        prompt = self._tokenizer.encode(PROMPT_PREFIX + '<image>' * image_tokens + PROMPT_SUFFIX)
        first, total, ids = _timed(self._tokens(frame, prompt))
        return Run(first, total, image_tokens, len(prompt), self._tokenizer.decode(ids).strip())

    def _tokens(self, frame: np.ndarray, prompt: list[int]) -> Iterator[int]:
        pixels = self._torch.from_numpy(tile_of(frame)).permute(2, 0, 1)[None, None] / 127.5 - 1
        inputs = {'input_ids': self._torch.tensor([prompt]), 'pixel_values': pixels}
        cache = self._new_cache()
        while True:
            output = self._model(**inputs, cache=cache, use_cache=True, logits_to_keep=1)
            token = output.logits.argmax(-1)
            yield int(token)
            inputs = {'input_ids': token}
