"""A damaged tokenizer.json is named, also where the library would fail only at a question."""

import json

import pytest
from tokenizers import Tokenizer, decoders, models

from axvlm_ros.backends.tokenizer_file import TokenizerFile
from axvlm_ros.errors import ModelError


def write(folder, change):
    tokenizer = Tokenizer(models.BPE({'<unk>': 0, 'a': 1}, [], unk_token='<unk>'))
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(['<end>'])
    change(spec := json.loads(tokenizer.to_str()))
    (folder / 'tokenizer.json').write_text(json.dumps(spec))
    return folder / 'tokenizer.json'


@pytest.mark.parametrize(
    'change',
    [
        lambda spec: spec.update(added_tokens=7),
        lambda spec: spec['added_tokens'][0].pop('id'),
        lambda spec: spec['added_tokens'][0].update(id=-1),
        lambda spec: spec['added_tokens'][0].update(id=10**12),
        lambda spec: spec['model'].update(unk_token='<lost>'),
    ],
)
def test_damage_is_named_at_the_load(tmp_path, change):
    with pytest.raises(ModelError, match=r'tokenizer\.json .*Download it again'):
        TokenizerFile(write(tmp_path, change))


def test_a_huge_id_is_refused_before_a_table_is_made_for_it(tmp_path):
    tokenizer = TokenizerFile(write(tmp_path, lambda spec: spec['model']['vocab'].update(b=2**21)))
    with pytest.raises(ModelError, match=r"tokenizer\.json .*\(the token 'b' has the id 2097152"):
        tokenizer.for_grammars(3, 2)
