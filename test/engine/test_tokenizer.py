import tokenizers
from hypothesis import given
from hypothesis import strategies as st

from axvlm_ros.engine import JsonTokenizer


@given(data=st.data())
def test_typed_special_tokens_stay_text(small_vlm, data):
    tokenizer = small_vlm.family.tokenizer
    pieces = st.sampled_from(sorted(tokenizer.markers)) | st.text('ab <>|\n门', max_size=4)
    text = ''.join(data.draw(st.lists(pieces, max_size=5)))
    ids = tokenizer.encode(text)
    assert not set(ids) & set(tokenizer.markers.values())
    assert tokenizer.decode(ids) == text


def test_a_special_token_that_bpe_merges_can_produce_stays_text(tmp_path):
    vocabulary = {'<': 0, 's': 1, '>': 2, '<s': 3, '<s>': 4}
    made = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, [('<', 's'), ('<s', '>')]))
    made.add_special_tokens(['<s>'])
    made.save(str(tmp_path / 'tokenizer.json'))
    assert JsonTokenizer(tmp_path / 'tokenizer.json').encode('<s>') == [0, 1, 2]
